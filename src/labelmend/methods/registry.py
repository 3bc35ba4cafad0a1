"""The methods by name."""

from labelmend.errors import InputError
from labelmend.methods.base import Method
from labelmend.methods.blc import Blc
from labelmend.methods.ce import CrossEntropy
from labelmend.methods.clc import Clc
from labelmend.methods.co_learning import CoLearning
from labelmend.methods.ctrr import Ctrr
from labelmend.methods.gce import Gce
from labelmend.methods.lc_cpc import LcCpc
from labelmend.methods.lrt import Lrt
from labelmend.methods.mend import Mend
from labelmend.methods.mixup import Mixup
from labelmend.methods.plc import Plc
from labelmend.methods.proto_disk import ProtoDisk
from labelmend.methods.sce import Sce

METHODS: dict[str, type[Method]] = {
    "mend": Mend,
    "lc-cpc": LcCpc,
    "proto-disk": ProtoDisk,
    "ce": CrossEntropy,
    "mixup": Mixup,
    "gce": Gce,
    "sce": Sce,
    "lrt": Lrt,
    "plc": Plc,
    "blc": Blc,
    "clc": Clc,
    "ctrr": Ctrr,
    "co-learning": CoLearning,
}


def find_method(name: str) -> type[Method]:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose one of: {', '.join(METHODS)}.")
    return METHODS[name]
