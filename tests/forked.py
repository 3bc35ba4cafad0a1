"""The real command line in a real process, forked from one that has already imported torch."""

import multiprocessing
import os
import signal
import sys
from contextlib import contextmanager

_CONTEXT = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_CONTEXT.set_forkserver_preload(
    [
        *(f"labelmend.{name}" for name in ("cli", "launch", "api.audit", "api.train")),
        # What a run would import on its way.
        *("torch._dynamo", "matplotlib.figure", "matplotlib.backends.backend_svg"),
    ]
)


class Command:
    def __init__(self, words, cache, file_size_limit):
        self._output, theirs = _CONTEXT.Pipe(duplex=False)
        arguments = (list(map(str, words)), str(cache), file_size_limit, theirs)
        self._process = _CONTEXT.Process(target=_run, args=arguments)
        self._process.start()
        theirs.close()
        self._output.recv()

    def runs_after(self, seconds):
        self._process.join(seconds)
        return self._process.is_alive()

    def send(self, number):
        os.kill(self._process.pid, number)

    def end(self):
        """The exit status, and all that was printed."""
        assert not self.runs_after(200), "it hangs"
        with open(self._output.fileno(), closefd=False, encoding="utf-8") as output:
            return self._process.exitcode, output.read()


@contextmanager
def started(words, cache, file_size_limit=None):
    command = Command(words, cache, file_size_limit)
    try:
        yield command
    finally:
        command._process.kill()


def finished(words, cache, file_size_limit=None):
    with started(words, cache, file_size_limit) as command:
        return command.end()


def _run(words, cache, file_size_limit, output):
    import resource

    from labelmend import cli, launch
    from labelmend.embedding import cache as shards
    from labelmend.embedding import inference
    from labelmend.feeds import pixels

    # Tiny data then writes as a large dataset does: many shards, and its pixels to the cache.
    shards.SHARD_SECONDS, pixels.IN_MEMORY, inference.BATCH_PIXELS["float32"] = 0, 0, 1
    os.environ["LABELMEND_CACHE"], sys.argv[1:] = cache, words
    if file_size_limit is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_size_limit, file_size_limit))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for stream in (1, 2):
        os.dup2(output.fileno(), stream)
    launch.run(lambda: (output.send("started"), cli.main()))
