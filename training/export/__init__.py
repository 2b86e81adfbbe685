"""From trained weights to the files that the service loads."""
