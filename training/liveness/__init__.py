"""Measures passive liveness, the challenge and the mesh's pose and mouth."""
