"""Helper processes: whatever is slow runs here, beside the frame loop and never in it."""
