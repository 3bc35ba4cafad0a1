import html
import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from made_runs import NoiseImages, make_dataset, make_run

from labelmend import load
from labelmend.cli.printing import print_run
from labelmend.dataset import NONE, Review
from labelmend.findings import Verdict
from labelmend.report.page import write_report


def report(path, dataset, *arguments, **judged):
    run = make_run(path, dataset, *arguments, **judged)
    write_report(run, dataset.images)
    return run.report_html.read_text(encoding="utf-8")


def text(page, section=None):
    """What a reader sees, of the page or of one section."""
    pattern = f'<section id="{section}">.*?</section>' if section else "<main.*"
    bare = re.sub("<[^>]*>", "", re.search(pattern, page, re.S)[0])
    return " ".join(html.unescape(bare).split())


def tags(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


TRUTH = np.arange(60) % 3
GIVEN = np.where(np.isin(np.arange(60), [0, 3, 6, 9]), 1, np.where(np.arange(60) == 1, 2, TRUTH))


def test_the_page_leads_with_the_answer(tmp_path):
    page = report(tmp_path / "my run", make_dataset(["cat", "dog", "fox"], GIVEN), TRUTH)
    lead = text(page)[:600]
    assert "5 of 60 labels are probably wrong" in lead
    assert "They are among the images labelled dog (4) and fox (1)" in lead
    assert "cat labelled as dog (4 images)" in lead
    assert re.search(
        f"labelmend review (['\"]){re.escape(tmp_path.as_posix())}/my run\\1", text(page)
    )
    assert "4 images labelled dog look like cat" in text(page, "mixups")
    assert "dog 23 4 16.5% cat 1 20" in text(page, "classes")
    assert text(page, "matrix").endswith("cat 81% 18% dog 95% 4% fox 99%")


def test_galleries_show_the_suspects_beside_undoubted_images(tmp_path):
    dataset = make_dataset(["cat", "dog", "fox"], GIVEN)
    page = report(tmp_path / "run", dataset, TRUTH)
    pictures = [attributes for tag, attributes in tags(page) if tag == "img"]
    suspects = {each["alt"]: each["src"] for each in pictures if each["alt"].endswith(".png")}
    assert set(suspects) == {f"{row}.png" for row in (0, 1, 3, 6, 9)}
    typical = {each["src"] for each in pictures if each["alt"] == "A typical dog"}
    assert len(typical) == 4
    assert typical.isdisjoint(suspects.values())


def test_each_other_problem_is_shown(tmp_path):
    labels, verdict, copies = TRUTH.copy(), np.zeros(60, np.int8), np.full(60, NONE)
    labels[0], verdict[1], verdict[2] = NONE, Verdict.AMBIGUOUS, Verdict.OUTLIER
    copies[[10, 11]], copies[[12, 57]], copies[[13, 16]] = 0, 1, 2
    groups = np.array([f"patient {row % 59}" for row in range(60)], object)
    splits = np.where(np.arange(60) < 55, "train", "test")
    dataset = make_dataset([1, 5, 90], labels, splits=splits, groups=groups)
    judged = {"verdict": verdict, "duplicate_group": copies, "unreadable": {3: "it is empty"}}
    page = report(tmp_path / "run", dataset, TRUTH, **judged)
    parts = re.split("<h3>", re.search('id="problems".*?</section>', page, re.S)[0])[1:]
    assert {part.split("<")[0]: re.findall(r"<bdi>(\d+)\.png", part) for part in parts} == {
        "1 ambiguous image": ["1"],
        "1 outlier": ["2"],
        "1 unlabelled image": ["0"],
        "1 image with copies whose labels conflict": ["10", "11"],
        "1 image with copies in more than one split": ["12", "57"],
        "1 group in more than one split": ["0", "59"],
        "1 unreadable file": ["3"],
    }
    assert "it is empty" in text(page)
    assert "The splits leak: 1 copied image and 1 group" in text(page)
    assert not re.search(r"\bnan\b|<NA>|None|\b90\.0\b", text(page))


def test_what_review_settled_is_no_longer_a_suspect(tmp_path):
    decided, rows = np.full(60, NONE), np.arange(60)
    decided[0] = 0
    names = np.array(list("abc"), object)[GIVEN]
    review = Review(decided, removed=rows == 3, source_labels=names)
    page = report(tmp_path / "run", make_dataset("abc", GIVEN, review=review), TRUTH)
    assert sorted(re.findall(r"(\d+)\.png", text(page, "suspects"))) == ["1", "6", "9"]
    assert "confirmed 1 wrong label. Review has removed 1 image." in text(page)
    assert "your decisions and 3 suggestions" in text(page)
    assert "2 images labelled b look like a" in text(page, "mixups")


def test_the_page_and_the_terminal_count_the_same_labels(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    note = "Two files were ignored."
    labels = np.where(np.arange(60) < 57, GIVEN, NONE)
    dataset = make_dataset("abc", labels, source={"notes": [note]})
    page = report("-a/run", dataset, TRUTH, unreadable={56: "cut", 57: "cut"}, notes=[note])
    print_run(load("-a/run"))
    for said in (text(page), capsys.readouterr().out):
        assert "5 of 56 labels are probably wrong" in said
        assert f"labelmend review {(tmp_path / '-a/run').as_posix()}" in said
        assert said.count(note) == 1


def test_names_stay_text_and_nothing_is_fetched(tmp_path):
    hostile = ['"><script>x</script>', "</title></style><iframe>", "{{ 7 * 7 }}' onload='x"]
    ids = np.array([f"{hostile[row % 3]}{row}" for row in range(60)], object)
    dataset = make_dataset(hostile, GIVEN, ids=ids, source={"path": "<iframe>"})
    page = report(tmp_path / "run", dataset, TRUTH, unreadable={5: "<script>"}, notes=["<iframe>"])
    assert all(name in text(page) for name in hostile)
    for tag, attributes in tags(page):
        assert tag not in ("script", "iframe", "link")
        assert "onload" not in attributes
        assert attributes.get("src", "data:").startswith("data:")
        assert attributes.get("href", "#").startswith("#")


@pytest.mark.parametrize(
    ("verdict", "headline"),
    [(Verdict.OK, "No label is likely"), (Verdict.TOO_FEW_TO_JUDGE, "could not be judged")],
)
def test_two_rows_with_no_images_and_no_flags(tmp_path, verdict, headline):
    dataset = make_dataset("ab", [0, 1], images=None)
    score = np.full(2, 1.0 if verdict == Verdict.OK else np.nan)
    page = report(tmp_path / "run", dataset, verdict=np.full(2, verdict), label_score=score)
    assert headline in text(page)
    assert "<img" not in page


def test_training_curves(tmp_path):
    run = make_run(tmp_path / "run", make_dataset("abc", GIVEN), TRUTH)
    epochs = [{"epoch": e, "loss": 4 - e, "val_accuracy": None, "kept": 0} for e in (1, 2, 3)]
    run.metrics_jsonl.write_text("".join(json.dumps(epoch) + "\n" for epoch in epochs))
    write_report(run, None)
    lines = [
        a["points"] for tag, a in tags(run.report_html.read_text("utf-8")) if tag == "polyline"
    ]
    assert lines == ["48.0,10.0 190.0,70.0 332.0,130.0", "48.0,130.0 190.0,130.0 332.0,130.0"]


def test_the_worst_dataset_stays_under_20_mb(tmp_path):
    """Every gallery full of pictures that do not compress, and many classes with long names."""
    rows = np.arange(15_000)
    truth = np.where(rows < 600, rows // 50, rows % 2500)
    given = np.where(rows < 600, truth + 12 * (rows % 5 < 2), (truth + (rows % 7 == 0)) % 2500)
    verdict = np.select([given != truth, rows % 11 == 0, rows % 13 == 0], [1, 2, 3], 0)
    dataset = make_dataset(
        [f"{n}{'&' * 900}" for n in range(2500)],
        np.where(rows % 101 == 0, NONE, given),
        ids=np.array([f"{row}{'&' * 900}" for row in rows], object),
        splits=np.array(["train", "val", "test", "train"])[rows % 4],
        groups=(rows // 3).astype(object),
        images=NoiseImages(len(rows), side=192),
    )
    page = report(tmp_path / "run", dataset, truth, verdict=verdict, duplicate_group=rows // 3)
    assert 5e6 < len(page.encode()) < 20e6
    assert "20 most confused of 2,500 classes" in text(page, "matrix")
