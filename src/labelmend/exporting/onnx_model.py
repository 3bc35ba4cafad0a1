"""The run's classifier as one ONNX file."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from labelmend.errors import InputError, import_extra
from labelmend.models.classifier import Classifier

_LARGEST_FILE = 2**31


def write_onnx(folder: Path, out: Path) -> None:
    """float32 `images` (N, 3, size, size) from 0 to 1, or `embeddings` (N, width), to `logits`.

    The model's metadata holds `classes`, a JSON list in the order of the logits.
    """
    import_extra("onnxscript", "onnx")
    runtime = import_extra("onnxruntime", "onnx")
    model = Classifier.load(folder)
    spec = model.encoder.spec
    if sum(tensor.nbytes for tensor in model.state_dict().values()) >= _LARGEST_FILE:
        raise InputError("An ONNX file holds up to 2 GB. Load the run's model folder with timm.")
    name, shape = (
        ("images", (3, spec.size, spec.size)) if spec.size else ("embeddings", (spec.width,))
    )
    example = torch.rand(3, *shape, generator=torch.Generator().manual_seed(0))
    with _quiet():
        program: Any = torch.onnx.export(
            model,
            (example[:2],),
            input_names=[name],
            output_names=["logits"],
            dynamic_shapes=({0: "batch"},),
            verbose=False,
        )
    # The exporter notes each node's stack trace, with the paths of the machine that it ran on.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    program.model.metadata_props["classes"] = json.dumps(model.classes)
    content = program.model_proto.SerializeToString()

    session = runtime.InferenceSession(content, providers=["CPUExecutionProvider"])
    (logits,) = session.run(None, {name: example.numpy()})
    with torch.inference_mode():
        gap = (torch.from_numpy(logits).softmax(1) - model(example).softmax(1)).abs().max().item()
    if not gap < 0.01:
        raise InputError(
            f"In ONNX Runtime, {spec.architecture}'s probabilities are off by {gap:.2g}. "
            "Use the run's model folder with PyTorch, or another --encoder."
        )
    out.write_bytes(content)


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence the exporter's remarks about its own internals."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
