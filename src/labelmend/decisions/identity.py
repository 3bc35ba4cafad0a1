"""Which row an entry is about, after rows were added, dropped, reordered, renamed or replaced.

An entry holds its row's id, given label and content digest. It is looked for by id, unless the
image there has changed, and then by content. Where several rows share an id or a digest, it also
holds their count, and its rank among those with its label.
"""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from labelmend.dataset import NONE, Ints, Mask
from labelmend.decisions.store import Action


class Identities:
    """The rows of a dataset or a run, as entries name them.

    `digests(rows)` gives the rows' hex digests, missing where there is no image. It is asked for
    all rows only when some entry is not where it was.
    """

    def __init__(
        self, ids: pd.Series, given: pd.Series, digests: Callable[[Ints], pd.Series]
    ) -> None:
        self.numbered = pd.api.types.is_integer_dtype(ids)
        self.ids = ids.astype("str")
        self.given = given.astype("str").fillna("")
        self._digests = digests
        self._sequence = cache(lambda length: f"{length}:{fingerprint(self.given[:length])}")

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def all_digests(self) -> pd.Series:
        return self._digests(np.arange(len(self)))

    def describe(self, rows: Ints) -> pd.DataFrame:
        """The columns by which `locate` finds these rows again."""
        columns = {"given": self.given.array[rows]}
        for name, keys in [("id", self.ids), ("digest", self.all_digests)]:
            listed = self._listings(keys, keys.iloc[rows])[["rank", "count"]]
            listed = listed.reindex(rows, fill_value=0)
            columns[name] = keys.array[rows]
            columns |= {f"{name}_{part}": listed[part].to_numpy() for part in ("rank", "count")}
        return pd.DataFrame(columns).assign(
            sequence=self._sequence(len(self)) if self.numbered else None
        )

    def locate(self, entries: pd.DataFrame) -> Ints:
        """The row of each entry, or `NONE` where its image is not among these rows."""
        rows = self._find(entries, "id", self.ids)
        found = rows != NONE
        rows[found] = np.where(self._unchanged(entries[found], rows[found]), rows[found], NONE)
        moved = (rows == NONE) & entries["digest"].notna().to_numpy()
        if moved.any():
            rows[moved] = self._find(entries[moved], "digest", self.all_digests)
        return rows

    def _unchanged(self, entries: pd.DataFrame, rows: Ints) -> Mask:
        """Whether the row that has an entry's id is still the entry's image."""
        then, now = entries["digest"].array, self._digests(rows).array
        given = self.given.array[rows]
        # With no content to compare, the label must be what it was, or what it was mended to.
        same_label = (given == entries["given"].array) | (given == entries["label"].array)
        same = np.where(then.isna() | now.isna(), same_label, then == now)
        # A row number names a row only while the rows up to the end of that time are in place.
        sequences = entries["sequence"]
        intact = [s for s in sequences.dropna().unique() if s == self._sequence(_length(s))]
        return same & (sequences.isin(intact) if self.numbered else sequences.isna()).to_numpy()

    def _find(self, entries: pd.DataFrame, name: str, keys: pd.Series) -> Ints:
        sought = entries[[name, "given", f"{name}_rank", f"{name}_count"]]
        sought = sought.set_axis(["key", "given", "rank", "count"], axis=1)
        listed = self._listings(keys, sought["key"]).reset_index(names="row")
        exact = sought.merge(listed, "left", on=["key", "given", "rank"], suffixes=("", "_now"))
        # If a copy was marked for removal and a copy is gone, the one that is left must stay.
        removal = (entries["action"] == Action.REMOVE.value).to_numpy()
        rows = exact["row"].mask(removal & (exact["count_now"] < exact["count"]))
        alone = sought.merge(listed[listed["count"] == 1], "left", on=["key", "count"])
        return rows.fillna(alone["row"]).fillna(NONE).to_numpy(np.int64, copy=True)

    def _listings(self, keys: pd.Series, wanted: pd.Series) -> pd.DataFrame:
        """The rows that have a wanted key, with their rank and the key's count."""
        # Series.isin converts the wanted texts one by one.
        among = pc.is_in(pa.array(keys), pa.array(wanted.dropna().unique()))
        held = keys[among.to_numpy(zero_copy_only=False)]
        listed = pd.DataFrame({"key": held, "given": self.given.loc[held.index]})
        return listed.assign(
            rank=listed.groupby(["key", "given"]).cumcount(),
            count=listed.groupby("key")["key"].transform("size"),
        )


def fingerprint(texts: pd.Series) -> str:
    """A hash of the texts in their order."""
    return xxhash.xxh3_64_hexdigest("\0".join(texts.fillna("").tolist()).encode())


def _length(sequence: str) -> int:
    return int(sequence.partition(":")[0])
