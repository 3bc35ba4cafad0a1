"""The program's entry point, which takes charge of Ctrl-C before it imports anything slow."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from types import FrameType
from typing import NoReturn

INTERRUPTED = 130
_SHOW_CURSOR = b"\x1b[?25h"


def main() -> None:
    run(lambda: import_module("labelmend.cli").main())


def run(program: Callable[[], object]) -> None:
    """Run a whole program. Ctrl-C ends it with status 130 and no traceback, at any moment."""
    handled = signal.getsignal(signal.SIGINT) is signal.default_int_handler  # Not so under nohup.
    try:
        if handled:
            signal.signal(signal.SIGINT, _unwind)
        # Full collections would walk the objects of torch and timm again and again as they load.
        gc.set_threshold(*gc.get_threshold()[:2], 1000)
        program()
    except BaseException:
        # Libraries turn a KeyboardInterrupt into errors of their own.
        if signal.getsignal(signal.SIGINT) is _stop:
            sys.exit(INTERRUPTED)
        raise
    finally:
        if handled:
            signal.signal(signal.SIGINT, _stop)
        gc.freeze()  # Collecting them at exit takes over a second, and frees nothing that matters.


def _unwind(number: int, frame: FrameType | None) -> NoReturn:
    """Raise as Python does, so that the work in hand is stored. A second Ctrl-C does not wait."""
    signal.signal(signal.SIGINT, _stop)
    # An exception in a finalizer would be printed and then dropped.
    sys.unraisablehook = _stop
    while frame is not None:
        # Extension modules swallow an exception during their import, or abort on it.
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            _stop()
        frame = frame.f_back
    raise KeyboardInterrupt


def _stop(*_: object) -> NoReturn:
    """End at once. That is safe, since every file is written so as to survive a SIGKILL."""
    if os.isatty(2):
        os.write(2, _SHOW_CURSOR)  # A progress bar may have hidden it.
    os._exit(INTERRUPTED)
