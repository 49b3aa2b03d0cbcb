"""The tables of a Judd–Ofelt analysis, formatted for the terminal, HTML and LaTeX."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from symglass.core.text import format_list
from symglass.expression.symbols import escape_latex
from symglass.optics.absorption import Integration
from symglass.optics.analysis import OMEGA_HEADERS, Analysis, concatenate_frames
from symglass.optics.theory import OMEGA_RANKS
from symglass.report.labels import format_unit
from symglass.report.latex_table import render_latex_table

type Formatter = Callable[[str], str]

MAX_DISPLAYED_ROWS = 1_000
MIN_BRANCHING_RATIO = 0.01
_LEVEL_COLUMNS = ("level", "assigned", "upper", "lower")
_LEVEL_PATTERN = re.compile(r"([1-7])([A-Z])(\d+(?:/2)?)(?:#(\d+))?")
_HEADER_REPLACEMENTS = {
    "omega": "Ω",
    "measured": "meas.",
    "calculated": "calc.",
    "branching ratio": "β",
    "wavenumber": "ν",
    "wavelength": "λ",
    "cross-section": "σ",
    "1/cm": "cm⁻¹",
    "1/s": "s⁻¹",
    "_": " ",
}


class ReportTable(NamedTuple):
    name: str
    caption: str
    frame: pd.DataFrame  # all rows and columns, for the CSV file
    display_frame: pd.DataFrame

    @property
    def headers(self) -> list[str]:
        pattern, names = re.compile("|".join(_HEADER_REPLACEMENTS)), self.display_frame.columns
        return [format_unit(pattern.sub(lambda match: _HEADER_REPLACEMENTS[match[0]], name)) for name in names]

    def format_rows(self, format_text: Formatter = str, format_level: Formatter = str) -> list[list[str]]:
        def format_cell(header: str, value: Any) -> str:
            if isinstance(value, str | bool | np.bool_):
                return (format_level if header in _LEVEL_COLUMNS else format_text)(str(value))
            return format_text(_format_number(header, value))

        frame = self.display_frame
        return [list(map(format_cell, frame.columns, row)) for row in frame.itertuples(index=False)]

    def to_latex(self, *statements: str) -> str:
        """Return a longtable with `statements` in its caption. Units get a second header row, to limit the width."""
        names, units = zip(*(header.partition(" (")[::2] for header in self.headers))
        header_rows = [names, [unit and f"({unit}" for unit in units]]
        rows = self.format_rows(escape_latex, _typeset_levels)
        column_spec = "".join(
            "p{9em}" if any(cell.count("+") > 1 for cell in cells) else "r" if is_numeric_dtype(dtype) else "l"
            for cells, dtype in zip(zip(*rows), self.display_frame.dtypes)
        )
        return render_latex_table(" ".join([self.caption, *statements]), header_rows, rows, column_spec, is_long=True)


def _format_number(header: str, value: float) -> str:
    if np.isnan(value):
        return "–"
    if not value:
        return "0"
    if header in ("f", "f_error"):
        return f"{value:.3e}" if header == "f" else f"{value:.1e}"
    if header in ("n", "U2", "U4", "U6"):
        return f"{value:.4f}"
    return f"{value:.0f}" if abs(value) >= 1_000 else f"{value:#.4g}" if abs(value) >= 1 else f"{value:#.3g}"


def _typeset_levels(label: str) -> str:
    """Convert `label` to LaTeX. It is not escaped, so it must be a generated label and not user input."""
    latex = _LEVEL_PATTERN.sub(lambda m: rf"{{}}^{m[1]}\mathrm{{{m[2]}}}_{{{m[3]}}}" + f"({m[4]})" * bool(m[4]), label)
    return "$" + latex.replace("->", r"\to").replace("+", "$ + $") + "$"


def _make_table(name: str, caption: str, frame: pd.DataFrame, display_frame: pd.DataFrame | None = None) -> ReportTable:
    display_frame = frame if display_frame is None else display_frame
    if len(display_frame) > MAX_DISPLAYED_ROWS:
        caption += f" These are the first {MAX_DISPLAYED_ROWS:,} rows; {name}.csv has all."
    return ReportTable(name, caption, frame, display_frame[:MAX_DISPLAYED_ROWS])


def _make_parameter_table(analysis: Analysis) -> ReportTable:
    frame, errors = analysis.parameters, np.transpose([fit.errors for fit in analysis.fits.values()])
    if np.isnan(errors).all():
        return _make_table("parameters", "Judd–Ofelt parameters.", frame)
    error_columns = {f"omega{rank}_error (10^-20 cm^2)": column for rank, column in zip(OMEGA_RANKS, errors)}
    cells = {name: list(map(_format_omega, frame[name], column)) for name, column in zip(OMEGA_HEADERS, errors)}
    caption = "Judd–Ofelt parameters, with standard errors."
    return _make_table("parameters", caption, frame.assign(**error_columns), frame.assign(**cells))


def _format_omega(omega: float, error: float) -> str:
    return "–" if np.isnan(omega) else f"{omega:.3f}" + ("" if np.isnan(error) else f" ± {error:.3f}")


def _make_fit_table(analysis: Analysis) -> ReportTable:
    fits = analysis.fits
    frame = analysis.fit.table if analysis.fit else concatenate_frames([fit.table for fit in fits.values()], [*fits])
    deviations = [
        f"{1e6 * fit.rms:.3g} × 10⁻⁶{name and f' for {name}'}" for name, fit in fits.items() if not np.isnan(fit.rms)
    ]
    rms_text = f" The RMS deviation, over N − 3, is {format_list(deviations, 12)}." if deviations else ""
    return _make_table("fit", f"The bands.{rms_text}", frame, frame.drop(columns="level"))


def build_report_tables(result: Analysis | Integration) -> list[ReportTable]:
    if isinstance(result, Integration):
        return [_make_table("bands", "Oscillator strengths, and the limits of each band.", result.bands)]
    tables = [_make_parameter_table(result)]
    if result.fits:
        tables.append(_make_fit_table(result))
    if len(transitions := result.transitions):
        strong_transitions = transitions[transitions["branching ratio"] >= MIN_BRANCHING_RATIO]
        caption = f"Transitions with a branching ratio β of {MIN_BRANCHING_RATIO:g} or more."
        tables.append(_make_table("lifetimes", "Radiative lifetimes.", result.lifetimes))
        tables.append(_make_table("transitions", caption, transitions, strong_transitions))
    if len(result.cross_sections):
        tables.append(_make_table("cross_sections", "Peak emission cross-sections.", result.cross_sections))
    return tables
