"""Figures of a Judd–Ofelt analysis."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from symglass.optics.absorption import Integration
from symglass.optics.analysis import Analysis
from symglass.optics.cross_sections import CROSS_SECTION_HEADER
from symglass.report import style
from symglass.report.rendered_figure import RenderedFigure
from symglass.report.style import COLORS, GRAY, render_figure

PANELS_PER_ROW = 4
MAX_CURVES = 12


def _abbreviate_label(label: str) -> str:
    names = label.replace("->", "→").split("+")
    return f"{names[0]} + {len(names) - 1} more" if len(names) > 2 else " + ".join(names)


def _draw_absorption(axes: Axes, integration: Integration, min_wavelength: float, max_wavelength: float) -> None:
    wavelengths = 1e7 / integration.wavenumbers
    mask = (wavelengths >= min_wavelength) & (wavelengths <= max_wavelength)
    x, y, baseline = wavelengths[mask], integration.absorption[mask], integration.baseline[mask]
    axes.plot(x, y, color="black", linewidth=0.6)
    axes.plot(x, baseline, color=GRAY, linewidth=0.8, linestyle="--")
    for start, end, color in zip(integration.bands["from (nm)"], integration.bands["to (nm)"], cycle(COLORS)):
        band_mask, is_rasterized = (x >= start) & (x <= end), len(x) > style.MAX_VECTOR_POINTS
        axes.fill_between(x, baseline, y, band_mask, color=color, alpha=0.5, linewidth=0, rasterized=is_rasterized)


@style.use_journal_style()
def spectrum_figure(integration: Integration) -> RenderedFigure:
    """Plot the full spectrum of `integration`, above one independently scaled panel per band."""
    bands = integration.bands[::-1]
    row_count = -(-len(bands) // PANELS_PER_ROW)
    figure = style.create_figure(2.2 + 1.3 * row_count, 2 * style.COLUMN_WIDTH)
    grid = figure.add_gridspec(1 + row_count, PANELS_PER_ROW, height_ratios=[2] + [1] * row_count)
    overview_axes = figure.add_subplot(grid[0, :])
    _draw_absorption(overview_axes, integration, 0.93 * bands["from (nm)"].min(), np.inf)
    for index, (label, start, end) in enumerate(zip(bands["level"], bands["from (nm)"], bands["to (nm)"])):
        axes = figure.add_subplot(grid[1 + index // PANELS_PER_ROW, index % PANELS_PER_ROW])
        _draw_absorption(axes, integration, start - (end - start) / 8, end + (end - start) / 8)
        axes.set_title(_abbreviate_label(label), fontsize=7)
    figure.supxlabel("Wavelength (nm)", fontsize=8)
    figure.supylabel("Absorption coefficient (cm⁻¹)", fontsize=8)
    return render_figure("spectrum", "The shaded areas were integrated, above the dashed baseline.", figure)


def _draw_strengths(axes: Axes, table: pd.DataFrame) -> None:
    y, strengths, errors = np.arange(len(table)), table["f_measured (10^-6)"], table.get("f_error (10^-6)")
    axes.errorbar(strengths, y, xerr=errors, fmt="o", ms=3.5, color=COLORS[0], label="measured")
    axes.plot(table["f_calculated (10^-6)"], y, "|", ms=8, mew=1.5, color=COLORS[1], label="calculated", zorder=3)
    axes.set_yticks(y, list(map(_abbreviate_label, table["assigned"])))
    axes.set(xscale="log", xlabel="Oscillator strength (10⁻⁶)", xlim=(strengths.min() / 5, None))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.grid(axis="y", linewidth=0.3)


def _plot_strengths(tables: dict[str, pd.DataFrame]) -> RenderedFigure:
    """Plot one panel per item of `tables`, which are keyed by sample name."""
    heights = [0.9 + 0.17 * len(table) for table in tables.values()]
    figure = style.create_figure(sum(heights))
    for cell, (name, table) in zip(figure.add_gridspec(len(tables), height_ratios=heights), tables.items()):
        _draw_strengths(axes := figure.add_subplot(cell), table)
        axes.set_title(name[:40], fontsize=8, parse_math=False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return render_figure("strengths", "Measured and calculated oscillator strengths.", figure)


def _plot_cross_sections(spectra: pd.DataFrame) -> RenderedFigure:
    axes = style.create_figure().subplots()
    curves = list(spectra.groupby([name for name in ("glass", "upper", "lower") if name in spectra], sort=False))
    for ((*glass, upper, lower), curve), color in zip(curves[:MAX_CURVES], cycle(COLORS)):
        label = " ".join([f"{upper}→{lower}", *glass])[:40]
        axes.plot(curve["wavelength (nm)"], curve[CROSS_SECTION_HEADER], color=color, label=label)
    axes.set(xlabel="Wavelength (nm)", ylabel="Emission cross-section (10⁻²⁰ cm²)")
    axes.legend()
    return render_figure("cross_sections", "Emission cross-sections, by the Füchtbauer–Ladenburg formula.", axes.figure)


@style.use_journal_style()
def analysis_figures(analysis: Analysis) -> list[RenderedFigure]:
    """Plot the oscillator strengths and the cross-section spectra of `analysis`, if it has them."""
    figures = []
    fits = list(analysis.fits.items())[:MAX_CURVES]
    if tables := {name: fit.table for name, fit in fits if "f_measured (10^-6)" in fit.table}:
        figures.append(_plot_strengths(tables))
    if len(analysis.cross_section_spectra):
        figures.append(_plot_cross_sections(analysis.cross_section_spectra))
    return figures
