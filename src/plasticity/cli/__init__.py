"""The command line. Each command has a module that parses, calls the library and prints."""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module

import typer

from plasticity.cli.streams import outlast_readers
from plasticity.errors import PlasticityError, StoppedError

COMMANDS = (
    *("demo", "improve", "plan", "run", "suite", "results", "report", "view", "compare", "fit"),
    *("diagnose", "ablate", "evaluate", "export", "forfeits", "play", "check", "doctor"),
)


def build() -> typer.Typer:
    app = typer.Typer(
        help="Measure how efficiently an AI agent turns experience into lasting skill.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in COMMANDS:
        app.command(name)(getattr(import_module(f"{__name__}.{name}"), name))
    return app


def main() -> None:
    gc.set_threshold(10_000, 3, 3)  # imports and records are many objects, and few are garbage
    atexit.register(gc.freeze)  # or Python would search them all for garbage as it ends
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our arrays are small; idle threads spin
    outlast_readers()
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, signal.default_int_handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        build()(prog_name="plasticity")
    except PlasticityError as error:
        from plasticity.cli.output import complain

        complain(error)
        sys.exit(error.exit_code)
    except SystemExit as ended:
        sys.exit(StoppedError.exit_code if ended.code == 130 else ended.code)
