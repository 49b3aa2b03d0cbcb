"""`symglass predict` and `symglass uncertainty`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import symglass
from symglass.analysis.prediction import predict
from symglass.cli.console import TerminalMonitor, finish_on_interrupt, print_lines
from symglass.core.errors import SymglassError
from symglass.core.files import check_overwrite_allowed
from symglass.core.text import format_count, format_list
from symglass.core.worker import Worker
from symglass.data.options import DataOptions
from symglass.data.writing import encode_csv, write_table
from symglass.report.destination import reserve_destination, write_directory
from symglass.report.figure_calls import render_band_figure

# The marker omits `unit` and `reason`, so that it also matches files that lack them.
_PREDICTION_HEADERS = b"predicted,lower,upper,in_domain", b"predicted\tlower\tupper\tin_domain"
_PLOTTED_COLUMNS = ["predicted", "band_lower", "band_upper", "sd", "gauss_sd"]


def get_reading_arguments(options: DataOptions) -> dict[str, Any]:
    return options.model_dump(include={"basis", "normalize", "sheet"}) | {"monitor": TerminalMonitor()}


def _check_has_predictions(frame: pd.DataFrame) -> None:
    if not frame["predicted"].count():
        raise SymglassError("No row got a prediction.")


def run_predict(equation: str, data: str, out: Path | None, force: bool, options: DataOptions, **inputs: Any) -> None:
    check_overwrite_allowed(out, force, *_PREDICTION_HEADERS)
    frame = predict(equation, data, **inputs, **get_reading_arguments(options))
    if out:
        with finish_on_interrupt():
            write_table(frame, out)
        row_count = format_count(len(frame), "row")
        print_lines(f"Wrote {out}: predictions for {frame['predicted'].count():,} of {row_count}.")
    else:
        sys.stdout.buffer.write(encode_csv(frame))
    _check_has_predictions(frame)


def run_uncertainty(
    equation: str,
    data: str,
    out: Path,
    force: bool,
    options: DataOptions,
    overrides: str,
    draws: int,
    seed: int,
    worker: Worker,
) -> None:
    reading_arguments = get_reading_arguments(options)
    with reserve_destination(out, force, ["uncertainty.csv", "bands.pdf"]):
        bands = symglass.propagate(equation, data, set=overrides, draws=draws, seed=seed, **reading_arguments)
        _check_has_predictions(bands.table)
        with finish_on_interrupt():
            plotted_bands = replace(bands, table=bands.table[_PLOTTED_COLUMNS])
            wait_for_figure = worker.submit(render_band_figure, plotted_bands)
            files = {"uncertainty.csv": encode_csv(bands.table), "bands.pdf": wait_for_figure().pdf}
            write_directory(out, files, ())
    std_range = f"{bands.table['sd'].min():.3g} to {bands.table['sd'].max():.3g} {bands.equation.target.given_unit}"
    print_lines(f"Sampled {format_list(bands.sources)}. The SD ranges from {std_range.rstrip()}.")
    print_lines(f"Wrote {out / 'uncertainty.csv'} and {out / 'bands.pdf'}.")
