"""The peak memory of a benchmark's process."""

import sys


def peak_bytes() -> float:
    """The most that has been resident so far; NaN on Windows."""
    if sys.platform == "win32":
        return float("nan")
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
