"""The command line. Each command has a module that parses, calls the library and prints."""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from plasticity.cli.streams import outlast_readers
from plasticity.errors import PlasticityError, StoppedError

COMMANDS = (
    *("demo", "doctor", "check", "play", "plan", "run", "suite", "improve"),
    *("results", "compare", "fit", "report", "view", "export"),
    *("diagnose", "ablate", "evaluate", "forfeits"),
)


def build() -> typer.Typer:
    app = typer.Typer(
        help="Measure how efficiently an AI agent turns experience into lasting skill.",
        epilog="`plasticity demo` needs no key. `plasticity COMMAND --help` lists its options.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in COMMANDS:
        command = getattr(import_module(f"{__name__}.{name}"), name)
        app.command(name, short_help=command.__doc__.splitlines()[0])(command)  # or it is cut
    app.callback()(_options)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"plasticity {version('agent-plasticity')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None: ...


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
