"""Synthetic swaps and morphs, augmentation, and the samples drawn from them."""
