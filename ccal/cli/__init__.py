"""The command line: options, the cluster that a command runs on, and what it prints."""
