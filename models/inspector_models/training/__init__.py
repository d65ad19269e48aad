"""Everything that fits a model. A model that only runs imports none of it."""
