"""What every other layer builds on: records, places, settings, files and caches."""
