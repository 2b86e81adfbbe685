"""The photos that training reads, and the workspace that holds their aligned heads."""
