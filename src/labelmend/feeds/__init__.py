"""Batches of augmented views, on the training device."""
