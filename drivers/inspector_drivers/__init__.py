"""Sources of frames: the camera protocol, and image files."""
