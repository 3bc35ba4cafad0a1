"""The sizes past which input is refused. Each is far above what real datasets bring."""

MAX_PIXELS = 170_000_000
"""In one image."""
MAX_IMAGE_BYTES = 2**30
"""In one image file or archive member."""
MAX_CLASSES = 100_000
MAX_COLUMNS = 20_000
MAX_CELL = 4_096
"""Characters in a path, label, group, split or trusted cell."""
MAX_MEMBERS = 500_000
"""In one tar shard."""
MAX_ZIP_MEMBERS = 10_000
"""In one .npz, .xlsx or .pt file."""
MAX_UNPACKED_ARRAYS = 64 * 2**30
"""Bytes in the compressed members of an .npz file, which are unpacked into memory."""
MAX_UNPACKED_TABLE = 2 * 2**30
"""Bytes in an .xlsx or .pt file, unpacked."""
