"""The registries: Markdown indexes of the catalog, one for the team and one that stays on this machine."""

# The files' paths in .forge.
REGISTRY = "skill-registry.md"
LOCAL = "local/skill-registry.md"
LOCAL_IGNORE = "local/.gitignore"
OLD_LOCAL = "skill-registry.local.md"  # where releases before 0.3.0 kept the user's own rows
