"""Encoders: images in, a feature vector out."""

import difflib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import xxhash
from torch import Tensor, nn

from labelmend.errors import InputError
from labelmend.models.devices import seeded
from labelmend.models.small_nets import SMALL_NETS

DEFAULT_ENCODER = "vit_small_patch14_dinov2.lvd142m"
PIXELS = "pixels"
EMBEDDINGS = "embeddings"
"""The architecture of a model that takes the user's own embeddings, not images."""


@dataclass(frozen=True)
class EncoderSpec:
    """All that rebuilds an encoder, but for its weights."""

    architecture: str
    size: int
    """The side of the square input; 0 for embeddings."""
    width: int
    """The length of a feature vector."""
    mean: tuple[float, ...] = (0.5, 0.5, 0.5)
    std: tuple[float, ...] = (0.25, 0.25, 0.25)
    model_args: dict[str, Any] = field(default_factory=dict)

    @property
    def is_timm(self) -> bool:
        return self.architecture not in (*SMALL_NETS, PIXELS, EMBEDDINGS)


class Encoder(nn.Module):
    """Maps (N, 3, size, size) images, uint8 or floats from 0 to 1, to (N, width) features."""

    def __init__(self, spec: EncoderSpec, network: nn.Module) -> None:
        super().__init__()
        self.spec, self.network = spec, network
        self.mean = nn.Buffer(torch.tensor(spec.mean).view(-1, 1, 1), persistent=False)
        self.std = nn.Buffer(torch.tensor(spec.std).view(-1, 1, 1), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        if self.spec.architecture == EMBEDDINGS:
            return x
        if x.dtype == torch.uint8:
            x = x.to(self.mean.dtype) / 255
        return self.network((x - self.mean) / self.std)

    def fingerprint(self) -> str:
        """A hash of the weights."""
        weights = xxhash.xxh3_128()
        for name, tensor in self.state_dict().items():
            weights.update(name.encode())
            weights.update(tensor.cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
        return weights.hexdigest()

    @property
    def has_weights(self) -> bool:
        return next(self.parameters(), None) is not None


def build_encoder(
    name: str | Path = DEFAULT_ENCODER,
    *,
    pretrained: bool = True,
    size: int | None = None,
    fast: bool = False,
    seed: int = 0,
) -> Encoder:
    """Make `pixels`, one of the small networks, or a timm model by name or from a folder.

    By default a timm model takes its own input size, up to 224, or up to 160 if `fast`. It is
    returned in eval mode.
    """
    name = str(name)
    with seeded(seed):
        if name == PIXELS:
            side = size or 16
            return rebuild_encoder(EncoderSpec(PIXELS, side, 3 * side * side))
        if name in SMALL_NETS:
            return rebuild_encoder(EncoderSpec(name, size or 32, SMALL_NETS[name][1]))
        return _timm_encoder(name, pretrained, size, fast).eval()


def embeddings_encoder(width: int) -> Encoder:
    return rebuild_encoder(EncoderSpec(EMBEDDINGS, 0, width))


def rebuild_encoder(spec: EncoderSpec) -> Encoder:
    """An encoder with random weights, in eval mode. Nothing is downloaded."""
    if spec.architecture in SMALL_NETS:
        return Encoder(spec, SMALL_NETS[spec.architecture][0]()).eval()
    if not spec.is_timm:
        return Encoder(spec, nn.Flatten()).eval()
    import timm

    if spec.architecture not in timm.list_models():
        raise InputError(f"The installed timm has no model {spec.architecture!r}. Upgrade timm.")
    # Naming the checkpoint here leaves a saved model no way to name one.
    network = timm.create_model(
        spec.architecture, pretrained=False, checkpoint_path=None, num_classes=0, **spec.model_args
    )
    return Encoder(spec, network).eval()


def _timm_encoder(name: str, pretrained: bool, size: int | None, fast: bool) -> Encoder:
    import timm

    source, config, model_args = _find_in_timm(name)
    side = size or min(config["input_size"][-1], _fast_side(config) if fast else 224)
    if config.get("fixed_input_size") and side != config["input_size"][-1]:
        model_args["img_size"] = side
    model_args.pop("num_classes", None)
    try:
        network: Any = timm.create_model(
            source,
            pretrained=pretrained,
            pretrained_cfg_overlay=_cached_weights(config) if pretrained else None,
            num_classes=0,
            **model_args,
        )
    except Exception as error:  # The hub, its HTTP client and timm share no base class.
        cause, repository = str(error).partition("\n")[0][:160], config.get("hf_hub_id")
        cure = "A model's folder holds timm's config.json and model.safetensors."
        if repository and not source.startswith("local-dir:"):
            cure = (
                f"With no network, run `hf download {repository} config.json model.safetensors "
                "--local-dir FOLDER` on another machine, and give --encoder FOLDER."
            )
        raise InputError(f"Could not load the encoder {name!r} ({cause}). {cure}") from error
    loaded = network.pretrained_cfg
    spec = EncoderSpec(
        architecture=loaded["architecture"],
        size=side,
        width=getattr(network, "head_hidden_size", None) or network.num_features,
        mean=tuple(loaded["mean"]),
        std=tuple(loaded["std"]),
        model_args=model_args,
    )
    return Encoder(spec, network)


def _fast_side(config: dict[str, Any]) -> int:
    """Whole patches, since a transformer would crop off the rest."""
    patch = re.search(r"patch(\d+)", config.get("architecture") or "")
    return 160 - 160 % int(patch[1]) if patch else 160


def _find_in_timm(name: str) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """What to ask timm for, with the model's pretrained configuration and arguments."""
    import timm
    from timm.models import _hub

    try:
        if name.startswith("hf-hub:"):
            config, kind, model_args = _hub.load_model_config_from_hf(name.removeprefix("hf-hub:"))
            return name, config | {"architecture": kind}, model_args
        folder = Path(name.removeprefix("local-dir:")).expanduser()
        if (folder / "config.json").is_file() or (folder.is_dir() and not timm.is_model(name)):
            config, kind, model_args = _hub.load_model_config_from_path(folder)
            return f"local-dir:{folder}", config | {"architecture": kind}, model_args
        known = timm.models.get_pretrained_cfg(name) if timm.is_model(name) else None
    except Exception as error:
        raise InputError(
            f"{name!r} is not a timm model ({error}). A model's folder holds timm's config.json "
            "and model.safetensors."
        ) from error
    if known is None:
        close = difflib.get_close_matches(name, [PIXELS, *SMALL_NETS, *timm.list_models()])
        hint = f"Did you mean {' or '.join(close)}?" if close else "Give a timm model or a folder."
        raise InputError(f"There is no encoder or folder {name!r}. {hint}")
    return name, known.to_dict(), {}


def _cached_weights(config: dict[str, Any]) -> dict[str, str] | None:
    """Point timm at weights that were downloaded before, so that it asks no server about them."""
    from huggingface_hub import file_exists, try_to_load_from_cache

    if not config.get("hf_hub_id") or config.get("hf_hub_filename") or config.get("source"):
        return None
    file = try_to_load_from_cache(config["hf_hub_id"], "model.safetensors")
    if isinstance(file, str):
        return {"file": file}
    # With no network this raises at once, where timm's download would retry for a minute.
    if not isinstance(try_to_load_from_cache(config["hf_hub_id"], "pytorch_model.bin"), str):
        file_exists(config["hf_hub_id"], "model.safetensors")
    return None
