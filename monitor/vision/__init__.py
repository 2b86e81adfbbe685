"""Detection, tracking, quality, loops, and which frames to read. Nothing here does I/O or reads a clock."""
