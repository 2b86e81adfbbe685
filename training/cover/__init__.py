"""Faces behind masks, hands and glasses: the network that notices a covered one, and their figures."""
