"""The registry: a Markdown index of the catalog that teams commit."""
