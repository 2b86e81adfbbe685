"""The swap network: its samples, its loss and its evaluation."""
