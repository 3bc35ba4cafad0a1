"""The papers' settings, by name."""

from typing import Any

from labelmend.errors import InputError

_LC_CPC = {
    "method": "lc-cpc",
    "encoder": "preact-resnet18",
    "pretrained": False,
    "epochs": 300,
    "warmup_epochs": 10,
    "batch_size": 256,
    "optimizer": "sgd",
    "learning_rate": 0.03,
    "weight_decay": 5e-4,
    "ramp": 0.0,
    "smallest_crop": 0.2,
}
_PROTO_DISK = {
    "method": "proto-disk",
    "encoder": "resnet50.a1_in1k",
    "image_size": 224,
    "epochs": 8,
    "warmup_epochs": 1,
    "batch_size": 16,
    "optimizer": "adamw",
    "learning_rate": 1e-4,
    "head_learning_rate": 1e-4,
    "weight_decay": 0.01,
    "schedule": "constant",
    "ramp": 0.0,
}

PRESETS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "lc-cpc-cifar10": (_LC_CPC, {"low_threshold": 0.1}),
    "lc-cpc-cifar10-pairs": (_LC_CPC, {"low_threshold": 0.4}),
    "lc-cpc-cifar100": (_LC_CPC, {"low_threshold": 0.02}),
    "lc-cpc-instance": (_LC_CPC | {"encoder": "cifar-resnet34"}, {"low_threshold": 0.1}),
    "proto-disk-ham10000": (_PROTO_DISK, {}),
}
"""The engine's settings, and the options of the paper's own method."""


def find_preset(name: str, method: str | None) -> dict[str, Any]:
    """A preset's values. Another method takes the protocol alone, for a fair comparison."""
    if name not in PRESETS:
        raise InputError(f"There is no preset {name!r}. Choose one of: {', '.join(PRESETS)}.")
    settings, options = PRESETS[name]
    return settings | (options if method in (None, settings["method"]) else {})
