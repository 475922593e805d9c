"""What each kind of dataset holds, and the checks that datasets belong together."""
