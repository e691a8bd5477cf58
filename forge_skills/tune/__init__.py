"""A project's rules: what they cover, and having a model propose them."""
