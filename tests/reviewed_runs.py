"""Small runs with digests, and their reruns, for tests of decisions and the review page."""

import numpy as np
import pandas as pd
from made_runs import NoiseImages, make_dataset, make_run

from labelmend.dataset import NONE
from labelmend.decisions import reviewed
from labelmend.run_folder import RunFolder

PETS = ("cat", "dog", "fox")


class Pictures(NoiseImages):
    """Row i shows picture number `contents[i]`."""

    def __init__(self, contents):
        super().__init__(len(contents))
        self.contents, self.hashed = list(contents), set()

    def open(self, row, at_least=None):
        return super().open(self.contents[row])

    def digest(self, row):
        self.hashed.add(row)
        return super().digest(self.contents[row])


def listed(*rows, classes=PETS, images=True, numbered=False):
    """A dataset from (id, label, picture) rows."""
    ids, labels, contents = zip(*rows, strict=True)
    return make_dataset(
        classes,
        [NONE if label is None else classes.index(label) for label in labels],
        ids=np.arange(len(ids)) if numbered else np.array(ids, object),
        images=Pictures(contents) if images else None,
    )


def run_on(path, dataset, suggested=None, **judged):
    """Like an audit: apply the folder's decisions, and write a run."""
    dataset = reviewed(dataset, RunFolder(path))
    folder = make_run(path, dataset, suggested, **judged)
    if dataset.images is not None:
        digests = [dataset.images.digest(row).hex() for row in range(len(dataset))]
        folder.rows().assign(digest=pd.Series(digests)).to_parquet(folder.rows_parquet)
    return folder
