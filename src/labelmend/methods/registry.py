"""The methods by name."""

from labelmend.errors import InputError
from labelmend.methods.base import Method
from labelmend.methods.ce import CrossEntropy
from labelmend.methods.lc_cpc import LcCpc
from labelmend.methods.mend import Mend
from labelmend.methods.proto_disk import ProtoDisk

METHODS: dict[str, type[Method]] = {
    "mend": Mend,
    "lc-cpc": LcCpc,
    "proto-disk": ProtoDisk,
    "ce": CrossEntropy,
}


def find_method(name: str) -> type[Method]:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose one of: {', '.join(METHODS)}.")
    return METHODS[name]
