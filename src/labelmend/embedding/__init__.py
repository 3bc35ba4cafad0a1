"""Cached embeddings from a frozen encoder."""
