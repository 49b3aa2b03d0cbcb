"""`symglass compare`."""

from contextlib import ExitStack
from pathlib import Path

from symglass.cli.console import TerminalMonitor, finish_on_interrupt, print_lines
from symglass.comparison.options import ComparisonOptions
from symglass.comparison.pipeline import compare_models
from symglass.core.context import RunContext
from symglass.core.options import parse_names
from symglass.data.options import DataOptions
from symglass.data.preparation import prepare_dataset
from symglass.discovery.options import SearchOptions
from symglass.report.comparison_directory import COMPARISON_FILE_PATTERNS, write_comparison
from symglass.report.destination import reserve_destination
from symglass.report.ternary import check_corners


def run_compare(
    data: str,
    target: str,
    out: Path,
    force: bool,
    ternary: str,
    data_options: DataOptions,
    search_options: SearchOptions,
    options: ComparisonOptions,
) -> None:
    with reserve_destination(out, force, COMPARISON_FILE_PATTERNS), ExitStack() as stack:
        if corners := parse_names(ternary):
            check_corners(corners, prepare_dataset(data, target, data_options, 1))
        with (monitor := TerminalMonitor()).bar:
            comparison = compare_models(data, target, data_options, search_options, options, RunContext(monitor))
            stack.enter_context(finish_on_interrupt())
            monitor.progress("Writing the report")
            write_comparison(comparison, out, force, corners, search_options.threads)
        for note in comparison.notes:
            monitor.warn(note)
        print_lines("", comparison, "", f"Wrote {out / 'report.html'}, with its tables and figures.")
