"""The output directory of `discover` and `fit`."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from symglass.core.files import FilePath
from symglass.core.interrupts import defer_interrupt
from symglass.core.worker import Worker
from symglass.discovery.result import Result
from symglass.exporters.code import IdentifierAllocator
from symglass.report.destination import reserve_destination, write_directory
from symglass.report.figure_calls import render_result_figures


def get_target_directories(output_directory: Path, names: Collection[str]) -> list[Path]:
    """Return a subdirectory of `output_directory` for each target name, or `output_directory` for a single name."""
    allocator = IdentifierAllocator(())
    return [output_directory / allocator.allocate_name(name) if len(names) > 1 else output_directory for name in names]


def _render_files(result: Result, worker: Worker) -> dict[str, str | bytes]:
    wait_for_figures = worker.submit(render_result_figures, result)
    # The writers' libraries load while `worker` draws.
    from symglass.report.result_files import render_result_files

    return render_result_files(result, wait_for_figures)


def write_result_directories(results: Sequence[Result], output_directory: Path, force: bool, worker: Worker) -> None:
    directories = get_target_directories(output_directory, [result.equation.target.name for result in results])
    with defer_interrupt(), ExitStack() as stack:
        for directory in directories:
            stack.enter_context(reserve_destination(directory, force))
        for result, directory in zip(results, directories):
            write_directory(directory, _render_files(result, worker))


def write_results(result: Result | Mapping[str, Result], out: FilePath, force: bool = False) -> Path:
    """Write the equations, exports, figures, manuscript and `report.html` to `out`, by target if there are several."""
    results = [result] if isinstance(result, Result) else list(result.values())
    write_result_directories(results, Path(out), force, Worker())
    return Path(out)
