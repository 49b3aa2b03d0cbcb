"""The entry point of the `symglass` command."""

import sys
from typing import Annotated

import typer

from symglass.cli import commands, optics  # noqa: F401  Importing them registers the commands.
from symglass.cli.console import format_for_terminal
from symglass.cli.registration import app
from symglass.cli.streams import configure_standard_streams
from symglass.core.errors import SymglassError
from symglass.core.process import configure_process
from symglass.core.version import __version__


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(__version__)
        raise typer.Exit


@app.callback()
def handle_global_options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Turn glass compositions and measurements into a short, unit-checked equation."""


def run_cli() -> None:
    configure_process()
    configure_standard_streams()
    try:
        try:
            app(prog_name="symglass")
        finally:
            sys.stdout.flush()
    except SymglassError as error:
        sys.exit(f"Error: {format_for_terminal(str(error))}")
    except OSError as error:
        # Libraries write caches and temporary files, which also fail on a full disk.
        location = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {format_for_terminal(f'{location}{error.strerror or error}')}.")
