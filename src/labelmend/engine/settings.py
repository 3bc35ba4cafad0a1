"""The settings of a training run: what the user may ask for, and how requests are merged."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from labelmend.engine.presets import find_preset
from labelmend.errors import InputError
from labelmend.methods.base import Options
from labelmend.methods.registry import find_method

Model = TypeVar("Model", bound=BaseModel)


class Settings(BaseModel):
    """What is the same for every method. `defaults.py` fills in what the user leaves out."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    method: str = "mend"
    encoder: str = ""
    pretrained: bool = True
    freeze: bool = False
    image_size: int = Field(0, ge=8, le=1024)
    epochs: int = Field(0, gt=0)
    warmup_epochs: int = Field(0, ge=0)
    batch_size: int = Field(0, ge=2)
    """Rows in a step, over all devices together."""
    optimizer: Literal["muon", "adamw", "sgd"] = "adamw"
    learning_rate: float = Field(0, gt=0)
    """The encoder's; the heads' if that is frozen."""
    head_learning_rate: float = Field(0, gt=0)
    weight_decay: float = Field(0, ge=0)
    schedule: Literal["cosine", "constant"] = "cosine"
    ramp: float = Field(0.05, ge=0, le=1)
    """The share of the run over which the learning rate first rises from zero."""
    flip: bool = True
    smallest_crop: float = Field(0.35, gt=0, le=1)
    jitter: float = Field(0.4, ge=0, le=1)
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    compile: bool | None = None
    seed: int = Field(0, ge=0, lt=2**32)

    def filled(self, **defaults: Any) -> "Settings":
        """A copy that takes these values wherever none is set yet."""
        unset = {name: defaults[name] for name in defaults.keys() - self.model_fields_set}
        return self.model_copy(update=unset)


def read_request(
    given: Mapping[str, Any], config: str | Path | None = None
) -> tuple[Settings, Options]:
    """Merge a preset, a TOML file and the given values, each overriding the one before."""
    asked = read_toml(config) if config else {}
    asked |= {name: value for name, value in given.items() if value is not None}
    asked = {name.replace("-", "_"): value for name, value in asked.items()}
    if isinstance(asked.get("encoder"), Path):
        asked["encoder"] = str(asked["encoder"])
    own_warmup = "warmup_epochs" in asked
    if preset := asked.pop("preset", None):
        asked = find_preset(str(preset), asked.get("method")) | asked

    general = {name: asked[name] for name in asked if name in Settings.model_fields}
    settings = _validate(Settings, general)
    if preset and not own_warmup and settings.warmup_epochs >= settings.epochs:
        # A preset's warm-up would fill the shortened run, and the method would never begin.
        del general["warmup_epochs"]
        settings = _validate(Settings, general)
    options_type = find_method(settings.method).options_type
    known = [*Settings.model_fields, *options_type.model_fields]
    for name in asked.keys() - known:
        close = difflib.get_close_matches(name, known, 1)
        hint = f"Did you mean {close[0]}?" if close else f"The settings are: {', '.join(known)}."
        raise InputError(f"{settings.method} has no setting {name!r}. {hint}")
    own = {name: asked[name] for name in asked.keys() - Settings.model_fields.keys()}
    return settings, _validate(options_type, own)


def read_toml(path: str | Path) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"Could not read {path} as a UTF-8 TOML file: {error}") from error


def _validate(model: type[Model], values: dict[str, Any]) -> Model:
    try:
        return model(**values)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]} is {first['input']!r}. {first['msg']}.") from None
