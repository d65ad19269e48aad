"""Seeded simulators of the products and of the devices beside the line."""
