"""Train models, and decide with them."""
