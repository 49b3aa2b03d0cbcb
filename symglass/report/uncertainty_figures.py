"""Error profiles of calibrated values, and uncertainty bands against composition."""

import numpy as np
from matplotlib.axes import Axes

from symglass.analysis.calibration import Calibration
from symglass.analysis.uncertainty import UncertaintyBands
from symglass.core.arrays import BoolArray, FloatArray
from symglass.equation.glasses import Glasses
from symglass.report import style
from symglass.report.figures import find_linear_series
from symglass.report.labels import format_component, format_unit
from symglass.report.rendered_figure import RenderedFigure
from symglass.report.style import COLORS, GRAY, render_figure


def _append_unit(label: str, unit: str) -> str:
    return f"{label} ({format_unit(unit)})" if unit else label


@style.use_journal_style()
def profile_figure(calibration: Calibration) -> RenderedFigure:
    """Plot the RMSE against each unknown of `calibration`, with the other unknowns refitted."""
    column_count = min(len(calibration.estimates), 2)
    figure, panels = style.create_panel_grid(len(calibration.estimates), column_count, 2.0)
    for axes, estimate, row in zip(panels, calibration.estimates, calibration.table().itertuples()):
        axes.plot(estimate.grid, np.where(np.isfinite(estimate.rmse), estimate.rmse, np.nan), color=COLORS[0])
        if np.isfinite(estimate.half_width):
            axes.axvspan(row.lower, row.upper, color=COLORS[0], alpha=0.15, linewidth=0, label="90% interval")
        if np.isfinite(row.before):
            axes.axvline(row.before, color=GRAY, linestyle="--", linewidth=0.8, label="previous value")
        name, key = estimate.unknown
        axes.set_xlabel(_append_unit(f"{name}({format_component(key)})" if key else row.Index, row.unit))
    for axes in panels[::column_count]:
        target = calibration.equation.target
        axes.set_ylabel(_append_unit("RMSE", target.score_unit if target.log else target.unit))
    handles = {label: handle for axes in panels for handle, label in zip(*axes.get_legend_handles_labels())}
    figure.legend(handles.values(), handles, loc="outside upper center", ncols=2)
    caption = "Error against each unknown. Shaded: its 90% interval. Dashed: its value before calibration."
    return render_figure("profile", caption, figure)


def _build_fallback_series(glasses: Glasses) -> tuple[str, dict[str, tuple[BoolArray, FloatArray]]]:
    """Return all `glasses` as one series along the component with the largest variance, or along the row number."""
    x_by_label = dict(zip(map(format_component, glasses.components), 100 * glasses.fractions.T))
    x_by_label = x_by_label or {"": np.arange(1.0, len(glasses) + 1)}
    x_label = max(x_by_label, key=lambda label: x_by_label[label].std())
    return x_label, {"": (np.ones(len(glasses), bool), x_by_label[x_label])}


def _draw_error_bars(axes: Axes, x: FloatArray, limits: FloatArray, color: str) -> None:
    """Draw one path with gaps, which is far faster than a collection of one path per bar."""
    y = np.column_stack([limits, np.full(len(x), np.nan)]).ravel()
    axes.plot(np.repeat(x, 3), y, color=color, alpha=0.3, linewidth=0.8, solid_capstyle="butt", zorder=1)


@style.use_journal_style()
def band_figure(bands: UncertaintyBands) -> RenderedFigure:
    """Plot `bands` along each composition series, or as error bars if the glasses form no series."""
    x_label, series = find_linear_series(bands.glasses)
    is_continuous = bool(series) and not bands.equation.inputs
    if not series:
        x_label, series = _build_fallback_series(bands.glasses)
    figure = style.create_figure(3.8)
    band_axes, sd_axes = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    line_format, gauss_format = ("-", ":") if is_continuous else (".", "+")
    is_dense = not is_continuous and len(bands.table) > style.MAX_VECTOR_POINTS
    for (label, (row_mask, amounts)), color in zip(series.items(), COLORS):
        rows = np.flatnonzero(row_mask)[np.argsort(amounts[row_mask])]
        x, table = amounts[rows], bands.table.iloc[rows]
        band_axes.plot(x, table["predicted"], line_format, color=color, label=label)
        if is_continuous:
            band_axes.fill_between(x, table["band_lower"], table["band_upper"], color=color, alpha=0.3, linewidth=0)
        else:
            _draw_error_bars(band_axes, x, table[["band_lower", "band_upper"]].to_numpy(), color)
        sd_axes.plot(x, table["sd"], line_format, color=color)
        sd_axes.plot(x, table["gauss_sd"], gauss_format, color="black", linewidth=0.7, markersize=3)
    for artist in (*band_axes.lines, *band_axes.collections, *sd_axes.lines):
        artist.set_rasterized(is_dense)
    target = bands.equation.target
    band_axes.set_ylabel(format_unit(target.label))
    sd_axes.set(xlabel=f"{x_label} (mol%)" if x_label else "Row", ylabel=_append_unit("SD", target.given_unit))
    sd_axes.plot([], [], ":", color="black", label="Gauss")
    sd_axes.plot([], [], color=GRAY, label="Monte Carlo")
    # The search for the best location tests every point.
    sd_axes.legend(loc="upper right" if is_dense else "best")
    if any(series):
        band_axes.legend(loc="upper right" if is_dense else "best")
    caption = "Monte Carlo bands. Below: the standard deviation by Monte Carlo (colour) and Gauss's formula (black)."
    return render_figure("bands", caption, figure)
