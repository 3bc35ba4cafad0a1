"""`labelmend.train`: train a classifier through the noise, and write the run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from labelmend.api.inputs import claimed
from labelmend.api.publish import publish
from labelmend.api.run import Run
from labelmend.data.read import read_dataset
from labelmend.decisions import reviewed
from labelmend.embedding.supplied import read_embeddings
from labelmend.engine.memory import explaining_out_of_memory
from labelmend.engine.outcome import final_opinion, judgement
from labelmend.engine.resume import as_lines, resolved_settings, train_in
from labelmend.engine.settings import read_request
from labelmend.engine.training import Training
from labelmend.models import ranks
from labelmend.models.devices import resolve_device
from labelmend.run_folder import RunFolder

_READ_OPTIONS = (
    "images",
    "image_column",
    "label_column",
    "group_column",
    "trusted_column",
    "split_column",
    "layout",
)


def train(
    data: Any,
    labels: Any = None,
    *,
    out: str | Path | None = None,
    embeddings: Any = None,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    restart: bool = False,
    device: str = "auto",
    **options: Any,
) -> Run:
    """Train a classifier on labels that are partly wrong. The same call again resumes.

    Args:
        data: A folder of class folders, a table, an `.npz` file, a DataFrame, an array of images
            (with `labels`), a torch Dataset or a Hugging Face dataset.
        out: The run folder; its review decisions are used. By default, a temporary one.
        embeddings: Your own (rows, width) array or `.npy` file, in place of the images.
        config: A TOML file of settings.
        settings: Settings as a mapping, which overrides the file.
        restart: Ignore the run's checkpoint.
        options: Settings, such as `method`, `encoder`, `epochs`, `freeze`, `pretrained`, `preset`
            and `seed`, and the column and layout options of `labelmend.audit`.
    """
    reading = {name: options.pop(name) for name in _READ_OPTIONS if name in options}
    asked, method_options = read_request({**(settings or {}), **options}, config)
    target = resolve_device(device)
    with ranks.joined(target), claimed(out) as folder, explaining_out_of_memory():
        needs_images = embeddings is None
        dataset = reviewed(read_dataset(data, labels, need_images=needs_images, **reading), folder)
        vectors = None if needs_images else read_embeddings(embeddings, dataset)
        training = Training(dataset, asked, method_options, target, vectors)
        _write_results(folder, training, train_in(folder, training, restart=restart))
    return Run(folder)


def _write_results(folder: RunFolder, training: Training, history: list[dict[str, Any]]) -> None:
    opinion = final_opinion(training)
    scores = {split: found for split in ("val", "test") if (found := training.scores(split))}
    if ranks.is_writer():
        seconds = round(sum(epoch["seconds"] for epoch in history), 1)
        publish(
            folder,
            training.dataset,
            judgement(training, opinion),
            command="train",
            unreadable=training.source.unreadable,
            digests=training.source.digests,
            embeddings=opinion.features,
            classifier=training.classifier(),
            settings=resolved_settings(training) | {"device": str(training.device)},
            metrics=scores | {"training_seconds": seconds},
            history=as_lines(history),
        )
