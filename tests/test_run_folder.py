import json

import pytest

from labelmend.errors import InputError
from labelmend.run_folder import RunFolder


def write_results(folder, text, version=1):
    folder.summary_json.write_text(json.dumps({"format_version": version, "text": text}))
    folder.rows_parquet.write_text(text)
    folder.model.mkdir()
    (folder.model / text).touch()


def contents(folder):
    files = [each.name for each in folder.model.iterdir()]
    return {folder.summary()["text"], folder.rows_parquet.read_text(), *files}


@pytest.fixture
def folder(tmp_path):
    folder = RunFolder(tmp_path / "run")
    with folder.claim(), folder.staging() as staged:
        write_results(staged, "old")
    return folder


def test_a_failed_write_keeps_the_old_results(folder):
    def fail_halfway():
        with folder.claim(), folder.staging() as staged:
            write_results(staged, "new")
            raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        fail_halfway()
    assert contents(RunFolder.finished(folder.path)) == {"old"}


def test_a_crash_after_the_commit_is_completed_on_opening(folder, monkeypatch):
    with monkeypatch.context() as patch, folder.claim(), folder.staging() as staged:
        write_results(staged, "new")
        patch.setattr(RunFolder, "_install", lambda _: None)
    assert contents(folder) == {"old"}
    assert contents(RunFolder.finished(folder.path)) == {"new"}


def test_a_second_writer_is_refused(folder):
    with folder.claim(), pytest.raises(InputError, match="Another labelmend process"):
        RunFolder(folder.path).claim().__enter__()


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "findings.csv").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        RunFolder(tmp_path).claim().__enter__()
    assert [each.name for each in tmp_path.iterdir()] == ["findings.csv"]


def test_a_newer_format_is_refused_for_reading_and_writing(folder):
    with folder.claim(), folder.staging() as staged:
        write_results(staged, "new", version=99)
    with pytest.raises(InputError, match="Upgrade labelmend"):
        RunFolder.finished(folder.path)
    with pytest.raises(InputError, match="Upgrade labelmend"):
        folder.claim().__enter__()
