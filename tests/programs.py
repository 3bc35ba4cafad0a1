"""Running the command line, in this process or under torchrun."""

import sys

from typer.testing import CliRunner

from labelmend.cli import app

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
TORCHRUN += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]


def command(*words):
    """What a command prints. It must succeed."""
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, (words, result.output)
    return result.stdout
