"""One module for each top-level command, named for it, with the click command as `command`."""
