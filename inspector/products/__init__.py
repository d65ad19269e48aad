"""Products: each turns an image into named features."""
