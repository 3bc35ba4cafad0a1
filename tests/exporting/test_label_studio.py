import json
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import pytest
from made_runs import make_dataset, make_run
from reviewed_runs import listed, run_on

from labelmend import InputError
from labelmend.api.export import export, import_answers
from labelmend.data.stored import save_images
from labelmend.decisions import Decisions
from labelmend.exporting.label_studio import interface


def annotation(*labels, control="label", **flags):
    value = {"choices": list(labels)}
    return {"result": [{"from_name": control, "type": "choices", "value": value}], **flags}


def answer(run, annotations, **options):
    tasks = [{"data": {"labelmend_id": id_}, "annotations": a} for id_, a in annotations.items()]
    file = run.path.parent / "answers.json"
    file.write_text(json.dumps(tasks))
    return import_answers(run, file, **options)


def decided(run):
    table = Decisions(run).table().set_index("id")
    return table["decided_label"].mask(table["removed"], "removed").dropna().to_dict()


@pytest.mark.parametrize(
    ("out", "tasks", "config"),
    [("out", "out/tasks.json", "out/config.xml"), ("t.json", "t.json", "t.json.config.xml")],
)
def test_tasks_fit_their_interface_and_point_at_their_images(pets, tmp_path, out, tasks, config):
    root = export(pets, "label-studio", tmp_path / out).document_root
    view, predicted = ElementTree.parse(tmp_path / config), {}
    for task in json.loads((tmp_path / tasks).read_bytes()):
        data, (prediction,) = task["data"], task["predictions"]
        (result,) = prediction["result"]
        (label,) = result["value"]["choices"]
        control = view.find(
            f"Choices[@name='{result['from_name']}'][@toName='{result['to_name']}']"
        )
        assert label in [choice.get("value") for choice in control]
        (served,) = parse_qs(urlsplit(data["image"]).query)["d"]
        assert (root / served).read_bytes() == (
            tmp_path / "data" / data["labelmend_id"]
        ).read_bytes()
        predicted[data["labelmend_id"]] = (label, prediction["score"])
    assert len(predicted) == 8
    doubtful = [("6.png", ("dog", 0.05)), ("0.png", ("dog", 0.9)), ("1.png", ("fox", 0.6))]
    assert list(predicted.items())[:3] == doubtful
    with pytest.raises(InputError, match="no answers"):
        import_answers(pets, tmp_path / tasks)


def test_class_names_stay_text_in_the_interface():
    classes = ['"/><b>x</b>', "US$5", "a&b", 7]
    choices = ElementTree.fromstring(interface(classes)).find("Choices")
    assert [c.get("alias") or c.get("value") for c in choices] == list(map(str, classes))
    assert not any("$" in choice.get("value") for choice in choices)
    with pytest.raises(InputError, match="XML"):
        interface(["a\x07", "b"])


def test_answers_become_decisions_once(pets):
    annotations = {
        "0.png": [annotation("cat"), annotation("cat")],
        "1.png": [annotation("dog", was_cancelled=True)],
        "2.png": [annotation("Remove this image", control="remove")],
        "3.png": [annotation("cat"), annotation("fox")],
        "4.png": [annotation("cat"), annotation("dog", ground_truth=True)],
        "6.png": [annotation("fox")],
        "gone.png": [annotation("fox")],
    }
    done = answer(pets, annotations)
    assert decided(pets) == {"0.png": "cat", "2.png": "removed", "4.png": "dog", "6.png": "fox"}
    assert (done.recorded, sorted(done.left_out)) == (4, ["3.png", "gone.png"])
    again = answer(pets, annotations)
    assert (again.recorded, again.known) == (0, 4)


def test_a_decision_from_review_is_overruled_only_on_request(pets):
    Decisions(pets).relabel({"0.png": "fox"})
    answer(pets, {"1.png": [annotation("cat")]})
    annotations = {"0.png": [annotation("dog")], "1.png": [annotation("dog")]}
    answer(pets, annotations)
    assert decided(pets) == {"0.png": "fox", "1.png": "dog"}
    answer(pets, annotations, replace=True)
    assert decided(pets) == {"0.png": "dog", "1.png": "dog"}


def test_json_min_with_row_numbers_and_integer_classes(tmp_path):
    run = make_run(tmp_path / "run", make_dataset([1, 5, 90], [0, 1, 2], ids=[0, 1, 2]))
    file = tmp_path / "min.json"
    file.write_text('[{"id": 77, "labelmend_id": 1, "given_label": "1", "label": "90"}]')
    with pytest.raises(InputError, match="Give the run that they came from"):
        import_answers(run, file)
    file.write_text('[{"id": 77, "labelmend_id": 1, "given_label": "5", "label": "90"}]')
    import_answers(run, file)
    assert Decisions(run).table()["decided_label"].dropna().to_dict() == {1: 90}


def test_an_answer_is_not_taken_for_another_picture_under_its_id(tmp_path):
    before = listed(("a", "cat", 1), ("b", "dog", 2))
    run = run_on(tmp_path / "run", before)
    save_images(before.images, run)
    file = export(run, "label-studio", tmp_path / "out").path / "tasks.json"
    tasks = [task | {"annotations": [annotation("fox")]} for task in json.loads(file.read_bytes())]
    file.write_text(json.dumps(tasks))
    run_on(run.path, listed(("a", "cat", 9), ("b", "dog", 2)))
    assert list(import_answers(run, file).left_out) == ["a"]
    assert decided(run) == {"b": "fox"}


def test_an_unknown_class_records_nothing(pets):
    with pytest.raises(InputError, match="no class 'owl'"):
        answer(pets, {"0.png": [annotation("dog")], "1.png": [annotation("owl")]})
    assert decided(pets) == {}


@pytest.mark.parametrize("content", [b"", b"id,label", b"\xff", b"7", b"[1]", b'[{"data": {}}]'])
def test_other_files_are_refused(pets, tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(InputError, match="not a Label Studio export"):
        import_answers(pets, tmp_path / "other")
