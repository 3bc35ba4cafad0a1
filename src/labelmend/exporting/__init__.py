"""The corrected dataset, in the formats of other tools."""
