import subprocess
import sys
import zipfile

import pytest

from labelmend.data.limits import MAX_CLASSES, MAX_COLUMNS, MAX_IMAGE_BYTES, MAX_ZIP_MEMBERS

READ = """
import resource, sys
from labelmend.data.read import read_dataset, read_images
from labelmend.errors import InputError

with open("/proc/self/statm") as file:
    mapped = int(file.read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (mapped + 2**29,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sys.argv[1:]:
    try:
        if path.endswith(".ppm"):
            read_images(path)[1].open(0)
        else:
            read_dataset(path, need_images=False)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_input_past_each_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    (tmp_path / "classes.csv").write_text("\n".join(["label", *map(str, range(MAX_CLASSES + 1))]))
    (tmp_path / "cell.csv").write_text("id,label\n1,a\n2," + "b" * 10**7)
    (tmp_path / "wide.csv").write_text(",".join(f"p{n}" for n in range(10 * MAX_COLUMNS)))
    (tmp_path / "pixels.ppm").write_bytes(b"P6 13100 13100 255 ")
    with (tmp_path / "bytes.ppm").open("wb") as file:
        file.truncate(MAX_IMAGE_BYTES + 1)
    with zipfile.ZipFile(tmp_path / "members.npz", "w") as archive:
        for number in range(MAX_ZIP_MEMBERS + 1):
            archive.writestr(f"{number}.npy", b"")
    causes = {
        "classes.csv": "limit is 100,000",
        "cell.csv": "more than 4,096 characters in row 3",
        "wide.csv": "more than 20,000 columns",
        "pixels.ppm": "more than 170,000,000 pixels",
        "bytes.ppm": "larger than 1 GiB",
        "members.npz": "10,001 members",
    }
    done = subprocess.run(
        [sys.executable, "-c", READ, *causes], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for cause, line in zip(causes.values(), done.stdout.splitlines(), strict=True):
        assert cause in line
