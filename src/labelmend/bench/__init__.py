"""Benchmarks: the only code that sees true labels."""
