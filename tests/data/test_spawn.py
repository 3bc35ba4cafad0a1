import subprocess
import sys

from made_data import write_layout

SCRIPT = """
import multiprocessing, sys
import labelmend

multiprocessing.set_start_method("spawn")
print("started")
print(len(labelmend.audit(sys.argv[1], encoder="pixels").findings))
print(len(labelmend.train(sys.argv[1], encoder="pixels", method="ce", epochs=1).findings))
"""


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    words = [sys.executable, tmp_path / "script.py", write_layout("class-folders", tmp_path / "d")]
    done = subprocess.run(words, capture_output=True, text=True, timeout=300)
    assert done.stdout.split() == ["started", "12", "12"], done.stderr
