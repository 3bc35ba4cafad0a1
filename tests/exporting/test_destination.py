"""Nothing of the user's is overwritten, and nothing is left half written."""

import subprocess
import sys

import pandas as pd
import pytest
from made_runs import make_run, save_table

from labelmend import InputError
from labelmend.api.export import export
from labelmend.data.read import read_dataset
from labelmend.exporting.destination import Destination

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL and resource limits")


def content(folder):
    files = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {file.relative_to(folder): file.read_bytes() for file in files}


def command(run, format, out, prelude=""):
    return invoke("export", run.path, "--format", format, "--out", out, prelude=prelude)


def invoke(*arguments, prelude=""):
    script = f"{prelude}\nfrom labelmend.cli import main\nmain()"
    return subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("format", "out"),
    [
        ("csv", "data/labels.csv"),
        ("csv", "data/0.png"),
        ("csv", "run/summary.json"),
        ("parquet", "data"),
        ("folders", "data"),
        ("fiftyone", "run"),
        ("huggingface", "data/0.png"),
        ("onnx", "data/0.png"),
        ("yaml", "new"),
    ],
)
def test_what_exists_is_never_overwritten(pets, tmp_path, format, out):
    before = content(tmp_path)
    with pytest.raises(InputError):
        export(pets, format, tmp_path / out)
    assert content(tmp_path) == before


def test_only_an_unedited_export_is_replaced(pets, tmp_path):
    out = export(pets, "csv", tmp_path / "out.csv").path
    assert export(pets, "csv", out, drop=True).rows == len(pd.read_csv(out)) == 6
    for file in (out, tmp_path / "out.csv.changes.csv"):
        exported = file.read_bytes()
        file.write_bytes(exported + b"my note")
        with pytest.raises(InputError, match="not an unedited export"):
            export(pets, "csv", out)
        assert file.read_bytes().endswith(b"my note")
        file.write_bytes(exported)


def test_data_that_was_moved_with_its_run_is_still_safe(tmp_path):
    table = pd.DataFrame({"f": ["a/0.png", "b/1.png"]})
    data = save_table(tmp_path / "old" / "data", table, "f").parent
    make_run(tmp_path / "old" / "run", read_dataset(data))
    new = (tmp_path / "old").rename(tmp_path / "new")
    with pytest.raises(InputError, match="would change the data"):
        export(new / "run", "folders", new / "data" / "mended")


def test_nothing_is_added_to_a_folder_of_classes(tmp_path):
    data = save_table(tmp_path / "data", pd.DataFrame({"f": ["a/0.png", "b/1.png"]}), "f").parent
    run = make_run(data / "run", read_dataset(data))
    with pytest.raises(InputError, match="would change the data"):
        export(run, "folders", data / "mended")
    export(run, "folders", run.path / "mended")
    assert read_dataset(data).ids.tolist() == ["a/0.png", "b/1.png"]


def test_two_exports_do_not_share_a_destination(pets, tmp_path):
    (tmp_path / "out").mkdir()
    with Destination(tmp_path / "out", pets, is_folder=True).draft() as draft:
        draft.mkdir()
        (draft / "first").touch()
        with pytest.raises(InputError, match="Another export"):
            export(pets, "folders", tmp_path / "out")
    assert [entry.name for entry in (tmp_path / "out").iterdir()] == ["first"]


KILL = """
import os, sys
def kill(event, arguments):
    if event == {event!r} and any(str(each).endswith({target!r}) for each in arguments):
        os.kill(os.getpid(), 9)
sys.addaudithook(kill)
"""


@posix
@pytest.mark.parametrize(
    ("format", "event", "target"),
    [("folders", "open", "fox/4.png"), ("csv", "os.rename", "killed/out")],
)
def test_after_sigkill_the_same_export_succeeds(pets, tmp_path, format, event, target):
    out = tmp_path / "killed" / "out"
    assert command(pets, format, out, KILL.format(event=event, target=target)).returncode == -9
    assert not out.exists()
    export(pets, format, out)
    export(pets, format, tmp_path / "whole" / "out")
    assert content(tmp_path / "killed") == content(tmp_path / "whole")


@posix
@pytest.mark.parametrize("format", ["parquet", "huggingface"])
def test_a_full_disk_leaves_nothing_behind(pets, tmp_path, format):
    out = tmp_path / "full" / "out"
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))"
    failed = command(pets, format, out, limit)
    assert (failed.returncode, len(failed.stderr.splitlines())) == (1, 1)
    assert list(out.parent.iterdir()) == []
    assert export(pets, format, out).rows == 8


def test_the_commands_say_what_they_did(pets, tmp_path):
    done = command(pets, "csv", tmp_path / "out.csv")
    assert (done.returncode, done.stderr) == (0, "")
    assert "Wrote 8 rows" in done.stdout
    assert "2 relabelled, 0 dropped" in done.stdout
    (tmp_path / "answers.json").write_text('[{"labelmend_id": "0.png", "label": "fox"}]')
    assert "Decisions recorded: 1;" in invoke("import", pets.path, tmp_path / "answers.json").stdout


@pytest.mark.parametrize(("format", "name"), [("csv", "a.XLSX"), ("parquet", "a.csv")])
def test_a_file_is_not_named_for_another_format(tmp_path, format, name):
    with pytest.raises(InputError, match=f"ends in .{format}"):
        export(tmp_path, format, tmp_path / name)
