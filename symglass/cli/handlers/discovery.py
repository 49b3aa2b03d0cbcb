"""`symglass discover` and `symglass fit`."""

from contextlib import ExitStack
from itertools import takewhile
from pathlib import Path

from symglass.api.discovery import generate_results, resolve_targets
from symglass.cli.console import TerminalMonitor, finish_on_interrupt, print_lines
from symglass.core.context import RunContext
from symglass.core.worker import Worker
from symglass.data.options import DataOptions
from symglass.discovery.options import Task
from symglass.discovery.result import Result
from symglass.equation.summary import describe_equation, describe_size, format_left_side
from symglass.report.destination import reserve_destination
from symglass.report.results_directory import get_target_directories, write_result_directories


def _print_result(result: Result, directory: Path) -> None:
    print_lines("", describe_equation(result.equation, brief=True), result.equation.record.split)
    if stability := result.equation.record.stability:
        print_lines(stability.describe_wins())
    if equation := result.alternative:
        path, role = (
            f"front/{result.front.index(equation) + 1}.json",
            "short" if equation is result.short else "accurate",
        )
        print_lines(
            f"\nThe {role} equation ({path}, or --select {role}):",
            f"  {format_left_side(equation.target)} = {equation.formula}",
            f"  {describe_size(equation)}. "
            f"{equation.record.describe_error(equation.target.given_unit, equation.target.log)}",
            f"  {result.describe_trade_off()}",
        )
    print_lines(f"\nWrote {directory / 'report.html'}, and beside it equation.json and the exports.")
    print_lines(f"The text, tables and figures for a paper are in {directory / 'manuscript'}.")


def run_discovery(
    data: str, target: list[str], out: Path, force: bool, data_options: DataOptions, task: Task, worker: Worker
) -> None:
    """Lock all output directories first. Then write each result as it arrives, so that a later failure loses none."""
    names, monitor = resolve_targets(data, target, data_options.sheet), TerminalMonitor()
    results = generate_results(data, names, data_options, task, context := RunContext(monitor))
    directories = get_target_directories(out, names.values())
    with ExitStack() as locks:
        for directory in directories:
            locks.enter_context(reserve_destination(directory, force))
        for directory in takewhile(lambda _: not context.is_cancelled, directories):
            with ExitStack() as stack:
                with monitor.bar:
                    result = next(results)
                    stack.enter_context(finish_on_interrupt(context.cancel))
                    monitor.progress("Writing the report")
                    write_result_directories([result], directory, force, worker)
                for note in result.notes:
                    monitor.warn(note)
                _print_result(result, directory)
