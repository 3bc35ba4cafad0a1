"""The classifier that a run ends with, and its folder, which stock timm opens too."""

import copy
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn import functional as F

from labelmend.dataset import Floats, Label
from labelmend.errors import InputError
from labelmend.files import write_json
from labelmend.models.devices import seeded
from labelmend.models.encoders import Encoder, EncoderSpec, rebuild_encoder
from labelmend.ops.familiar import Familiar
from labelmend.run_folder import FORMAT_VERSION, check_format


@dataclass(frozen=True)
class Head:
    """logits = (weight x + bias) / |norm_weight x + norm_bias|, with no divisor by default.

    The divisor lets a classifier on unit embeddings be a linear layer too: it is positive, so
    the linear part alone picks the same class.
    """

    weight: Tensor
    bias: Tensor
    norm_weight: Tensor | None = None
    norm_bias: Tensor | None = None

    def after(self, scale: float, shift: Tensor) -> "Head":
        """The head that gives for x what this one gives for scale * x + shift."""
        shift = shift.to(self.weight.device)
        linear = (self.weight * scale, self.bias + self.weight @ shift)
        if self.norm_weight is None or self.norm_bias is None:
            return Head(*linear)
        return Head(*linear, self.norm_weight * scale, self.norm_bias + self.norm_weight @ shift)


class Classifier(nn.Module):
    """Maps an encoder's input to (N, classes) logits."""

    weight: Tensor
    bias: Tensor
    norm_weight: Tensor | None
    norm_bias: Tensor | None

    def __init__(self, encoder: Encoder, head: Head, classes: Sequence[Label]) -> None:
        super().__init__()
        self.encoder, self.classes = encoder, tuple(classes)
        self.familiar: Familiar | None = None
        for part in fields(Head):
            tensor = getattr(head, part.name)
            self.register_buffer(part.name, tensor if tensor is None else tensor.detach().float())
        self.eval()

    def forward(self, x: Tensor) -> Tensor:
        return self.logits(self.encoder(x))

    def logits(self, features: Tensor) -> Tensor:
        logits = F.linear(features, self.weight, self.bias)
        if self.norm_weight is None:
            return logits
        length = F.linear(features, self.norm_weight, self.norm_bias).norm(dim=1, keepdim=True)
        return logits / length.clamp_min(1e-12)

    def probabilities(self, features: Tensor) -> Floats:
        return self.logits(features).softmax(1).cpu().numpy()

    def save(self, folder: Path) -> None:
        spec = self.encoder.spec
        config = {"format_version": FORMAT_VERSION, "classes": self.classes} | asdict(spec)
        weights = self.encoder.network.state_dict()
        write_json(folder / "labelmend.json", config)
        if spec.is_timm and (head := self._as_timm_head()):
            weights |= head
            write_json(folder / "config.json", self._timm_config())
        _save_tensors(weights, folder / "model.safetensors")
        _save_tensors(dict(self.named_buffers(recurse=False)), folder / "head.safetensors")
        if self.familiar is not None:
            parts = {name: torch.tensor(part) for name, part in self.familiar._asdict().items()}
            _save_tensors(parts, folder / "familiar.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read JSON and safetensors only, so that a model from anywhere runs no code."""
        try:
            config = json.loads((folder / "labelmend.json").read_bytes())
            check_format(config.pop("format_version"), folder)
            classes = config.pop("classes")
            with seeded(0):
                encoder = rebuild_encoder(EncoderSpec(**config))
            stored = load_file(folder / "model.safetensors")
            network = encoder.network
            network.load_state_dict({name: stored[name] for name in network.state_dict()})
            model = cls(encoder, Head(**load_file(folder / "head.safetensors")), classes)
            if (file := folder / "familiar.safetensors").exists():
                model.familiar = Familiar(**{k: v.numpy() for k, v in load_file(file).items()})
            return model
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
            raise InputError(
                f"The model in {folder} is damaged ({error}). Run the command that made it again."
            ) from error

    def _as_timm_head(self) -> dict[str, Tensor]:
        """The linear part under timm's names, if this model's head is one linear layer."""
        network: Any = copy.deepcopy(self.encoder.network)
        with seeded(0):
            network.reset_classifier(len(self.classes))
        headless = self.encoder.network.state_dict()
        new = {name: each for name, each in network.state_dict().items() if name not in headless}
        parts = (self.weight, self.bias)
        if [each.numel() for each in new.values()] != [part.numel() for part in parts]:
            return {}
        return {name: part.reshape(new[name].shape) for name, part in zip(new, parts, strict=True)}

    def _timm_config(self) -> dict[str, Any]:
        spec = self.encoder.spec
        original: Any = self.encoder.network.pretrained_cfg
        kept = ("first_conv", "classifier", "fixed_input_size")
        return {
            "architecture": spec.architecture,
            "num_classes": len(self.classes),
            "label_names": [str(label) for label in self.classes],
            "model_args": spec.model_args,
            "pretrained_cfg": {name: original[name] for name in kept if name in original}
            | {
                "input_size": [3, spec.size, spec.size],
                "interpolation": "bicubic",
                "crop_pct": 1.0,
                "crop_mode": "squash",
                "mean": spec.mean,
                "std": spec.std,
                "num_classes": len(self.classes),
            },
        }


def _save_tensors(tensors: dict[str, Tensor], path: Path) -> None:
    # Written by Python, so that a full disk is an OSError and the file follows the umask.
    path.write_bytes(save(for_saving(tensors)))


def for_saving(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Copies as safetensors wants them: on the CPU, contiguous and sharing no memory."""
    return {
        name: tensor.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, tensor in tensors.items()
    }
