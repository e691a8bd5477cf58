"""Finding and reading skills."""
