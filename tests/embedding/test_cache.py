import errno
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelmend.embedding import cache as cache_module
from labelmend.embedding.cache import Cache


def vectors_of(digests):
    return digests.view(np.uint8).reshape(-1, 16).astype(np.float16)


def store(cache, *digests):
    digests = np.array(digests, "S16")
    with cache:
        cache.add(digests, vectors_of(digests))


def found(cache, *digests):
    """Those of `digests` that the cache has, after checking their vectors."""
    wanted, hits = np.unique(np.array(digests, "S16")), set()
    for positions, vectors in cache.find(wanted):
        np.testing.assert_array_equal(vectors, vectors_of(wanted[positions]))
        hits |= set(wanted[positions].tolist())
    return hits


# Few letters make overlaps likely, and zero bytes are what NumPy's strings treat specially.
digest_lists = st.lists(st.lists(st.sampled_from(b"\0\1\xff"), max_size=3).map(bytes), max_size=8)


@given(st.lists(digest_lists, max_size=3), digest_lists)
def test_finds_exactly_what_was_stored(shards, wanted):
    with tempfile.TemporaryDirectory() as folder:
        cache = Cache({})
        cache.folder = Path(folder)
        for shard in shards:
            store(cache, *shard)
        stored = {digest.rstrip(b"\0") for shard in shards for digest in shard}
        assert found(cache, *wanted) == stored & {digest.rstrip(b"\0") for digest in wanted}


def test_recipes_do_not_meet():
    store(Cache({"size": 1, "weights": "w"}), b"a")
    assert found(Cache({"weights": "w", "size": 1}), b"a") == {b"a"}
    assert not found(Cache({"size": 2, "weights": "w"}), b"a")


def test_two_writers_keep_each_others_work():
    with Cache({}) as one:
        digests = np.array([b"a", b"b"], "S16")
        one.add(digests, vectors_of(digests))
        store(Cache({}), b"b", b"c")
    assert found(Cache({}), b"a", b"b", b"c") == {b"a", b"b", b"c"}


@pytest.mark.parametrize("limit", ["SHARD_SECONDS", "SHARD_BYTES"])
def test_stores_before_the_end(monkeypatch, limit):
    cache, digests = Cache({}), np.array([b"a"], "S16")
    cache.add(digests, vectors_of(digests))
    assert not found(Cache({}), b"a")
    monkeypatch.setattr(cache_module, limit, 0)
    cache.add(digests, vectors_of(digests))
    assert found(Cache({}), b"a")


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[:-1], lambda b: b[:-20] + b"\x7f" + b[-19:], lambda b: b[::-1]],
    ids=["empty", "cut", "one byte", "reversed"],
)
def test_a_damaged_shard_costs_only_itself(damage):
    cache = Cache({})
    store(cache, b"a")
    (shard,) = cache.folder.iterdir()
    shard.write_bytes(damage(shard.read_bytes()))
    store(cache, b"b")
    assert found(cache, b"a", b"b") == {b"b"}


def test_a_full_disk_warns_once_and_damages_nothing(monkeypatch, caplog):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    cache = Cache({})
    store(cache, b"a")
    monkeypatch.setattr(Path, "write_bytes", write_half)
    store(cache, b"b")
    store(cache, b"c")
    assert caplog.text.count("No space left") == 1
    assert found(cache, b"a", b"b", b"c") == {b"a"}
    assert len(list(cache.folder.iterdir())) == 1
