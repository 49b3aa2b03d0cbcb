"""The shared figure style: one journal column wide, with editable text in PDF output."""

import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from warnings import catch_warnings, filterwarnings

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatterSciNotation

from symglass.equation.nomenclature import select_column_symbol
from symglass.equation.values import Column
from symglass.expression.symbols import rewrite_reciprocal, select_engineering_exponent
from symglass.report.labels import format_unit
from symglass.report.rendered_figure import RenderedFigure

COLUMN_WIDTH = 3.4  # inches
PNG_DPI, PDF_RASTER_DPI = 300, 400
# The Okabe–Ito palette, which is distinguishable with color vision deficiency.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
GRAY = "#A8A8A8"
MARKERS = "os^Dv<"
# A scatter plot with more points is rasterized in PDF output.
MAX_VECTOR_POINTS = 3_000
# A logarithmic axis that spans more decades, or is further from 1, is labeled with powers of ten.
MAX_DECIMAL_DECADES = 3

_RC_PARAMS = {
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.size": 8,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "text.usetex": False,
}


@contextmanager
def use_journal_style() -> Iterator[None]:
    with matplotlib.rc_context(_RC_PARAMS), catch_warnings():
        filterwarnings("ignore", "Glyph .* missing from")
        yield


def create_figure(height: float = 2.8, width: float = COLUMN_WIDTH) -> Figure:
    return FigureCanvasAgg(Figure(figsize=(width, height), dpi=PNG_DPI, layout="constrained")).figure


def create_panel_grid(
    panel_count: int, column_count: int, row_height: float, width: float = COLUMN_WIDTH, **subplot_options: bool
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its axes in row-major order. Axes after the first `panel_count` are hidden."""
    row_count = math.ceil(panel_count / column_count)
    figure = create_figure(row_height * row_count, width)
    panels = list(figure.subplots(row_count, column_count, squeeze=False, **subplot_options).flat)
    for axes in panels[panel_count:]:
        axes.set_visible(False)
    return figure, panels


class _UnicodeLogFormatter(LogFormatterSciNotation):
    """Matplotlib's labels of a logarithmic axis are mathtext, which this style does not parse."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        if not super().__call__(x, pos):
            return ""
        mantissa, _, exponent = f"{x:e}".partition("e")
        is_wide_range = np.ptp(np.log10(self.axis.get_view_interval())) > MAX_DECIMAL_DECADES
        if not is_wide_range and abs(int(exponent)) <= MAX_DECIMAL_DECADES:
            return f"{x:g}"
        return format_unit(f"{float(mantissa):g}×10^{int(exponent)}".removeprefix("1×"))


def _replace_log_formatters(figure: Figure) -> None:
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if type(axis.get_major_formatter()) is LogFormatterSciNotation:
            axis.set_major_formatter(_UnicodeLogFormatter())
        if type(axis.get_minor_formatter()) is LogFormatterSciNotation:
            axis.set_minor_formatter(_UnicodeLogFormatter())


def render_figure(name: str, caption: str, figure: Figure) -> RenderedFigure:
    _replace_log_formatters(figure)
    png, pdf = io.BytesIO(), io.BytesIO()
    # With a layout engine, `savefig` would draw the figure twice for each format.
    figure.get_layout_engine().execute(figure)
    figure.set_layout_engine(None)
    figure.savefig(png, format="png", dpi=PNG_DPI)
    figure.savefig(pdf, format="pdf", dpi=PDF_RASTER_DPI, metadata={"CreationDate": None})
    return RenderedFigure(name, caption, png.getvalue(), pdf.getvalue(), figure.get_figwidth() > COLUMN_WIDTH)


def _scale_ticks(axis: Axis) -> int:
    """Divide the tick labels of very small or large data by a power of ten, and return its exponent."""
    magnitude = np.abs(axis.get_data_interval()).max()
    if axis.get_scale() != "linear" or not 0 < magnitude < np.inf:
        return 0
    if exponent := select_engineering_exponent(math.floor(math.log10(magnitude))):
        axis.set_major_formatter(lambda value, _: f"{round(value / 10.0**exponent, 9):zg}".replace("-", "−"))
    return exponent


def set_axis_label(axis: Axis, column: Column, template: str = "{}") -> None:
    """Label `axis` with `template`, formatted with the symbol of `column`, and its unit. Plot the data first."""
    symbol, exponent = select_column_symbol(column), _scale_ticks(axis)
    unit = format_unit(f"10^{exponent} " * bool(exponent) + rewrite_reciprocal(column.given_unit)).strip()
    suffix = f" ({unit})" * bool(unit)
    # Only these characters are certain to be valid, and literal, in Matplotlib's mathtext.
    if re.fullmatch(r"[A-Za-zΑ-ω]_[A-Za-z0-9]*", "_".join(symbol)) and not {"$", "\\"} & set(unit):
        subscript = rf"_\mathrm{{{symbol.subscript}}}" * bool(symbol.subscript)
        axis.set_label_text(template.format(f"${symbol.base}{subscript}$") + suffix, parse_math=True)
    else:
        axis.set_label_text(template.format(column.name if symbol.subscript else symbol.base) + suffix)


def get_scatter_style(point_count: int) -> dict[str, Any]:
    marker_area = float(np.clip(300 / np.sqrt(point_count), 1.5, 14))
    return {"s": marker_area, "linewidths": 0, "rasterized": point_count > MAX_VECTOR_POINTS}
