"""The registry: a Markdown index of the catalog that teams commit."""

# The names of its files in .forge, and of their template.
REGISTRY = "skill-registry.md"
LOCAL = "skill-registry.local.md"
IGNORE = ".gitignore"
TEMPLATE = "skill-registry.md.j2"
FORMAT = 1
