"""Join the strips of a line-scan camera, and cut one picture for each slab."""
