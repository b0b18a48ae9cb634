"""Arrays in, images and measures out; no I/O."""
