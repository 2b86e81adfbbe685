"""A synthetic meeting, rendered at run time and played into the real service."""
