"""Installing skills from sources, and keeping them current without losing anyone's edits."""
