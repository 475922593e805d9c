"""What goes on each kind of store's page, and the page itself."""
