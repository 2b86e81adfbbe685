"""The identity network: its samples, its loss and LFW's protocol."""
