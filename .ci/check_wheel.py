"""Install the built wheel in a new environment, and use it from outside the checkout."""

import re
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent


def install(folder: Path) -> Path:
    """Build the wheel from the source archive, and install it with no extra."""
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, CHECKOUT], check=True)
    venv.create(folder / "venv", with_pip=True)
    (wheel,) = folder.glob("*.whl")
    subprocess.run([folder / "venv/bin/pip", "install", "-q", "--no-compile", wheel], check=True)
    return folder / "venv/bin/labelmend"


def check_commands(labelmend: Path, folder: Path) -> None:
    for command in (
        "demo --out demo",
        "export demo --format folders --out digits",
        "audit digits --encoder pixels --out run",
    ):
        subprocess.run([labelmend, *command.split()], cwd=folder, check=True)
    assert "<img" in (folder / "run/report.html").read_text(encoding="utf-8")

    command = [labelmend, "export", "run", "--format", "onnx", "--out", "model.onnx"]
    refusal = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert refusal.returncode == 2, refusal.stderr
    assert 'pip install "labelmend[onnx]"' in refusal.stderr


def check_review(labelmend: Path, folder: Path) -> None:
    """The page and every file that it names are served."""
    command = [labelmend, "review", "run", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(found for line in server.stdout if (found := re.search(r"http\S+", line)))
            browser = urllib.request.build_opener(
                urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
            )
            page = browser.open(link[0])
            files = re.findall(r'(?:src|href)="([^"]+\.(?:js|css))"', page.read().decode())
            assert files
            for file in files:
                assert browser.open(urllib.parse.urljoin(page.url, file)).read()
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        installed = install(Path(name))
        check_commands(installed, Path(name))
        check_review(installed, Path(name))
    print("The wheel works in a new environment.")
