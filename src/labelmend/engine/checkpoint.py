"""A run's state after an epoch, in one safetensors file."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import nn
from torch.optim import Optimizer

from labelmend.errors import InputError
from labelmend.files import atomic
from labelmend.models.classifier import for_saving
from labelmend.run_folder import FORMAT_VERSION, check_format


def save_checkpoint(
    path: Path, method: nn.Module, optimizers: Sequence[Optimizer], record: dict[str, Any]
) -> None:
    """`record` is any JSON that says which run this is and how far it has come."""
    tensors = {f"method/{name}": tensor for name, tensor in method.state_dict().items()}
    names: dict[Any, str] = {parameter: name for name, parameter in method.named_parameters()}
    for optimizer in optimizers:
        for parameter, state in optimizer.state.items():
            tensors |= {f"optimizer/{names[parameter]}/{key}": state[key] for key in state}
    header = {"labelmend": json.dumps({"format_version": FORMAT_VERSION} | record)}
    with atomic(path) as draft:
        draft.write_bytes(save(for_saving(tensors), header))


def read_record(path: Path) -> dict[str, Any]:
    try:
        with safe_open(path, "pt") as file:
            record = json.loads(file.metadata()["labelmend"])
        version = record["format_version"]
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged. Give --restart to train from the start.") from error
    check_format(version, path)
    return record


def load_checkpoint(path: Path, method: nn.Module, optimizers: Sequence[Optimizer]) -> None:
    tensors = load_file(path)
    method.load_state_dict({name: tensors.pop(f"method/{name}") for name in method.state_dict()})
    parameters = dict(method.named_parameters())
    owners = {p: o for o in optimizers for group in o.param_groups for p in group["params"]}
    for path_in_file, value in tensors.items():
        _, name, key = path_in_file.split("/")
        parameter = parameters[name]
        # Fused optimizers walk raw memory, so the state must be laid out as its parameter is.
        like = parameter if value.shape == parameter.shape else value
        restored = torch.empty_like(like, device=parameter.device).copy_(value)
        owners[parameter].state[parameter][key] = restored
