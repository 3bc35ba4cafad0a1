import io
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from reviewed_runs import Pictures
from served_runs import FLAGGED, ROWS, Tab, pet_run

from labelmend.data.images import ArrayImages
from labelmend.decisions import Decisions
from labelmend.reviewing import likeness


@pytest.fixture
def folder(tmp_path):
    return pet_run(tmp_path / "run")


@pytest.fixture
def tab(folder):
    return Tab(folder)


def test_the_queue_follows_the_gain_and_pages_past_decisions(tmp_path):
    gain = np.random.default_rng(0).random(ROWS)
    tab = Tab(pet_run(tmp_path, gain=gain, trusted=np.arange(ROWS) == 5))
    expected = [row for row in np.argsort(-gain).tolist() if row != 5]
    first = tab.get("queue", limit=10)["cards"]
    tab.decide(first[0]["row"], "remove")
    assert [card["row"] for card in first] + tab.rows(after=first[-1]["rank"]) == expected


def test_filters(tab):
    tab.decide(0, label="cat")
    tab.decide(1, "skip")
    assert tab.rows(verdict="wrong") == list(range(2, FLAGGED))
    assert tab.rows(given="fox") == list(range(14, ROWS, 3))
    assert tab.rows(given="fox", verdict="wrong") == tab.rows(split="test") == []
    assert (tab.rows(status="decided"), tab.rows(status="skipped")) == ([0], [1])
    assert tab.get("confusions")["confusions"] == [{"given": "dog", "other": "cat", "rows": 10}]


def test_a_merge_settles_the_confusion_between_its_classes(tab):
    tab.post("classes", name="dog", into="cat")
    assert tab.get("confusions")["confusions"] == []
    assert tab.get("state")["flagged"] == 0
    tab.post("undo")
    assert tab.get("state")["flagged"] == FLAGGED


def test_a_decision_undone_after_a_rerun_is_open_and_not_suggested(folder, tab):
    tab.decide(20, label="cat")
    assert tab.get("state")["sinceUpdate"] == 1
    pet_run(folder.path)
    assert tab.get("state")["sinceUpdate"] == 0
    (card,) = tab.post("undo").json["cards"]
    assert (card["flagged"], card["givenChance"], card["otherChance"]) == (False, None, None)
    assert 20 in tab.rows()
    assert tab.get("state")["sinceUpdate"] == 1


def test_a_page_from_before_the_rows_moved_decides_nothing(folder, tab):
    pet_run(folder.path, order=range(ROWS)[::-1])
    assert tab.decide(0, "remove").status_code == 412
    assert not Decisions(folder).table()["removed"].any()


@pytest.mark.parametrize("pool", [likeness.POOL, 50])
def test_neighbours_are_the_nearest_by_centred_cosine(folder, tab, monkeypatch, pool):
    monkeypatch.setattr(likeness, "POOL", pool)
    vectors = folder.embeddings() - folder.embeddings().mean(axis=0)
    nearest = np.argsort(-(vectors @ vectors[3]) / np.linalg.norm(vectors, axis=1))
    assert [card["row"] for card in tab.get("neighbours/3")["cards"]] == nearest[1:13].tolist()


def test_examples_leave_out_flagged_and_relabelled_rows(tab):
    first = tab.get("examples", label="dog")["cards"]
    assert {(card["given"], card["verdict"]) for card in first} == {("dog", "ok")}
    tab.decide(first[0]["row"], label="fox")
    assert tab.get("examples", label="dog")["cards"][0] == first[1]
    tab.post("classes", name="owl")
    tab.decide(0, label="owl")
    assert [card["row"] for card in tab.get("examples", label="owl")["cards"]] == [0]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lists a process's maps.")
def test_no_file_stays_mapped_which_windows_could_not_replace(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (ROWS, 8, 8, 3), np.uint8)
    tab = Tab(pet_run(tmp_path, images=ArrayImages(pixels)))
    served = tab.client.get(f"/image/{tab.headers['X-Edition']}/large/7").data
    assert Image.open(io.BytesIO(served)).tobytes() == pixels[7].tobytes()
    assert tab.get("neighbours/7")["cards"]
    assert str(tmp_path) not in Path("/proc/self/maps").read_text()


def test_on_windows_an_update_has_the_embeddings_file_to_itself(folder, monkeypatch):
    monkeypatch.setattr(likeness, "_MAPS_PIN_FILES", True)
    under_way, may_end = threading.Event(), threading.Event()

    def update(run):
        run.embeddings_npy.unlink()
        under_way.set()
        may_end.wait(30)

    tab = Tab(folder, update=update)
    before = tab.get("neighbours/3")
    tab.post("update")
    assert under_way.wait(30)
    assert tab.get("neighbours/3") == before
    may_end.set()


def test_only_the_runs_images_are_served(tab):
    images = f"/image/{tab.headers['X-Edition']}/large"
    served = Image.open(io.BytesIO(tab.client.get(f"{images}/7").data))
    assert served.tobytes() == Pictures([7]).open(0).tobytes()
    paths = [f"{images}/{ROWS}", f"{images}/-1", f"{images}/../summary.json", "/image/old/large/7"]
    for path in [*paths, "/static/../desk.py", "/static/..%2fdesk.py", "/decisions.sqlite"]:
        assert tab.client.get(path).status_code == 404


@pytest.mark.parametrize(
    "choice",
    [
        {"row": ROWS},
        {"row": -1},
        {"row": 10**30},
        {"label": "owl"},
        {"label": None},
        {"action": "deal", "label": None},
        {"action": "remove"},
        {"version": "x"},
    ],
)
def test_bad_choices_are_refused(folder, tab, choice):
    usual = {"row": 0, "version": 0, "action": "label", "label": "cat"}
    assert tab.post("decide", choices=[usual | choice]).status_code == 400
    assert Decisions(folder).table()["time"].isna().all()


def test_every_route_needs_the_token(tab):
    app = tab.client.application
    stranger, wrong_cookie = app.test_client(), app.test_client()
    wrong_cookie.set_cookie("labelmend-1", "secrex")
    values = {"filename": "main.js", "row": 0, "size": "small", "edition": tab.headers["X-Edition"]}
    for rule in app.url_map.iter_rules():
        path = rule.build(values, append_unknown=False)[1]
        for method in rule.methods:
            for client, query in [(stranger, ""), (stranger, "token=é"), (wrong_cookie, "")]:
                reply = client.open(path, method=method, query_string=query, headers=tab.headers)
                assert (reply.status_code, reply.headers.get("Set-Cookie")) == (401, None)


@pytest.mark.parametrize(
    "header",
    [
        {"Host": "labelmend.invalid"},
        {"Host": "localhost.invalid:1"},
        {"Origin": "http://labelmend.invalid"},
        {"Origin": "http://localhost:2"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_hosts_and_origins_are_refused_even_with_the_token(folder, tab, header):
    tab.headers |= header
    assert tab.client.get("/api/state?token=secret", headers=header).status_code == 403
    assert tab.decide(0, "remove").status_code == 403
    assert not folder.decisions_db.exists()
