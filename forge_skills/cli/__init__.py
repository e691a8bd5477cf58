"""The command line: reads options, calls the library and prints."""
