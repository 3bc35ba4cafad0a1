"""Encoders and the saved classifier."""
