"""The differential morph detector: its generators, samples, losses, baselines and evaluation."""
