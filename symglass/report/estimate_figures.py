"""The figures of `estimate`: forest plots, the dependence on the form, and the fitted series."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from symglass.core.errors import SymglassError
from symglass.estimation.result import Estimate, Estimation, Interval, SeriesFit
from symglass.estimation.series import Series
from symglass.regression.descriptor_forms import EXPONENTS
from symglass.report import style
from symglass.report.labels import format_component, format_unit
from symglass.report.rendered_figure import RenderedFigure
from symglass.report.style import COLORS, GRAY, MARKERS

PAGE_WIDTH = 7.0  # inches
MAX_FOREST_ROWS, MAX_SERIES_PANELS = 40, 12
MAX_FOREST_COLUMNS = 3


def _format_series_label(series: Series) -> str:
    return f"{series.dataset.target.name}, {'–'.join(map(format_component, series.host))}"


def _format_axis_label(estimation: Estimation, component: str) -> str:
    unit = f" ({format_unit(estimation.unit)})" if estimation.unit else ""
    return f"{estimation.table_name} of {format_component(component)}{unit}"


def _get_value_limits(estimation: Estimation, estimate: Estimate) -> tuple[float, float]:
    """Return limits that show the pooled interval and the tabulated value. Longer intervals end in arrows."""
    values = np.array([*estimate.interval, estimate.tabulated, *(item.interval.value for item in estimate.by_series)])
    values = values[np.isfinite(values) & (values > 0)]
    if not estimate.interval.is_determined:
        values = np.r_[values, [entry.value for entry in estimation.known_values.values()]]
    margin = np.clip((values.max() / values.min()) ** 0.5, 1.05, 1.6)
    return values.min() / margin, values.max() * margin


def _set_log_ticks(axis: Axis, limits: tuple[float, float]) -> None:
    ratio = limits[1] / limits[0]
    locator = LogLocator(subs=(1, 2, 5) if ratio > 8 else (1, 1.5, 2, 3, 5, 7)) if ratio > 2.5 else MaxNLocator(4)
    axis.set(major_locator=locator, major_formatter=StrMethodFormatter("{x:g}"), minor_locator=NullLocator())


def _draw_interval(axes: Axes, row: float, interval: Interval, color: str, marker: str, size: float) -> None:
    low, high = axes.get_xlim()
    ends = np.clip([interval.lower, interval.upper], low, high)
    axes.plot(ends, [row, row], color=color, linewidth=1, solid_capstyle="butt")
    for end, arrow, is_open in zip(ends, "<>", (interval.lower < low, interval.upper > high)):
        if is_open:
            axes.plot(end, row, arrow, color=color, markersize=3, clip_on=False)
    axes.plot(interval.value, row, marker, color=color, markersize=size)


def _plot_forest(name: str, caption: str, estimation: Estimation, estimates: Sequence[Estimate]) -> RenderedFigure:
    weights: dict[Series, float] = {}
    for item in (item for estimate in estimates for item in estimate.by_series):
        weights[item.series] = weights.get(item.series, 0) + item.weight
    shown_series = sorted(weights, key=lambda series: -weights[series])[:MAX_FOREST_ROWS]
    shown_series.sort(key=lambda series: (series.host, series.dataset.target.name))
    is_pooled, column_count = len(weights) > 1, min(len(estimates), MAX_FOREST_COLUMNS)
    labels = [*map(_format_series_label, shown_series), *["Pooled"] * is_pooled]
    width = PAGE_WIDTH if column_count > 1 else style.COLUMN_WIDTH
    with style.use_journal_style():
        figure, panels = style.create_panel_grid(
            len(estimates), column_count, 0.8 + 0.17 * len(labels), width, sharey=True
        )
        for axes, estimate in zip(panels, estimates):
            limits = _get_value_limits(estimation, estimate)
            axes.set(xscale="log", xlim=limits, xlabel=_format_axis_label(estimation, estimate.component))
            axes.set(ylim=(len(labels) - 0.3, -0.7), yticks=range(len(labels)), yticklabels=labels)
            axes.tick_params(axis="y", length=0)
            _set_log_ticks(axes.xaxis, limits)
            axes.axvline(estimate.tabulated, color="black", linestyle="--", linewidth=0.7)
            for item in filter(lambda item: item.series in shown_series, estimate.by_series):
                color = COLORS[0] if item.interval.is_determined else GRAY
                _draw_interval(
                    axes, shown_series.index(item.series), item.interval, color, "s", 2 + 5 * item.weight**0.5
                )
            if is_pooled:
                _draw_interval(axes, len(labels) - 1, estimate.interval, COLORS[1], "D", 5)
                if estimate.interval.is_determined:
                    axes.axvspan(
                        estimate.interval.lower, estimate.interval.upper, color=COLORS[1], alpha=0.1, linewidth=0
                    )
        caption += " Bars are 90% intervals, and an arrow continues one. Gray bars do not determine a value."
        caption += " Larger squares have more weight." * is_pooled + " The dashed line is the tabulated value, if any."
        if len(weights) > len(shown_series):
            caption += f" Of {len(weights)} series, the {len(shown_series)} with the most weight are shown."
        return style.render_figure(name, caption, figure)


def forest_figure(estimation: Estimation, controls: bool = False) -> RenderedFigure:
    """Plot each series' estimate of each unknown, and the pooled one. With `controls`, plot the controls instead."""
    if not controls:
        return _plot_forest("forest", "The estimates by property and host.", estimation, estimation.estimates)
    if not estimation.controls:
        raise SymglassError(estimation.describe_controls())
    return _plot_forest(
        "controls", "The controls, each estimated with its own value hidden.", estimation, estimation.controls
    )


def _plot_forms(estimation: Estimation) -> RenderedFigure:
    estimates, column_count = estimation.estimates, min(len(estimation.estimates), MAX_FOREST_COLUMNS)
    with style.use_journal_style():
        figure, panels = style.create_panel_grid(len(estimates), column_count, 2.6, min(3.5 * column_count, PAGE_WIDTH))
        for axes, estimate in zip(panels, estimates):
            limits = _get_value_limits(estimation, estimate)
            items = sorted(estimate.by_series, key=lambda item: -item.weight)[:4]
            for item, color in zip(items, COLORS):
                axes.plot(
                    EXPONENTS, item.exponent_values, color=color, linewidth=0.7, label=_format_series_label(item.series)
                )
                axes.scatter(
                    EXPONENTS, item.exponent_values, 200 * item.exponent_weights, color, alpha=0.6, linewidths=0
                )
            axes.set(
                yscale="log",
                ylim=limits,
                xlabel="Exponent p",
                ylabel=_format_axis_label(estimation, estimate.component),
            )
            _set_log_ticks(axes.yaxis, limits)
            axes.legend()
        caption = (
            f"The calibrated value against the exponent of {estimation.table_name} in the form, for the series with "
            "the most weight. The area of a point is the probability of its exponent. One equation gives one point."
        )
        return style.render_figure("forms", caption, figure)


def _draw_series(axes: Axes, fit: SeriesFit, components: Sequence[str]) -> None:
    series, measurements = fit.series, fit.series.dataset.measured_values
    fractions = series.fractions
    percents, is_binary = 100 * fractions.sum(axis=1), len(series.host) == 1 and not series.has_mixed_glasses
    # Glasses with other variables have no curve against the content, so they get a parity plot.
    x = percents if is_binary else fit.predictions
    main_indices = np.where(percents > 0, fractions.argmax(axis=1), -1)
    axes.scatter(x[main_indices < 0], measurements[main_indices < 0], 5, GRAY, linewidths=0)
    for index, name in enumerate(series.substituents):
        rows, style_index = np.flatnonzero(main_indices == index), components.index(name)
        color, marker = (
            COLORS[style_index % len(COLORS)],
            MARKERS[(style_index + style_index // len(COLORS)) % len(MARKERS)],
        )
        axes.scatter(
            x[rows], measurements[rows], 6, color, marker=marker, alpha=0.6, linewidths=0, label=format_component(name)
        )
        rows = rows[np.argsort(x[rows])]
        axes.plot(x[rows], fit.predictions[rows], color=color if is_binary else GRAY, linewidth=0.8)
    style.set_axis_label(axes.yaxis, series.dataset.target)
    if is_binary:
        axes.set_xlabel("Modifier (mol%)")
    else:
        style.set_axis_label(axes.xaxis, series.dataset.target, "Fitted {}")
    axes.set_title(_format_series_label(series), fontsize=8)


def _plot_series(estimation: Estimation) -> RenderedFigure:
    fits = estimation.list_fits_by_weight()[:MAX_SERIES_PANELS]
    components = [*estimation.known_values, *(estimate.component for estimate in estimation.estimates)]
    width, row_height = (PAGE_WIDTH, 2.1) if len(fits) > 1 else (style.COLUMN_WIDTH, 3.0)
    with style.use_journal_style():
        figure, panels = style.create_panel_grid(len(fits), min(len(fits), 3), row_height, width)
        handles: dict[str, object] = {}
        for axes, fit in zip(panels, fits):
            _draw_series(axes, fit, components)
            handles |= dict(zip(*axes.get_legend_handles_labels()[::-1]))
        labels = [label for label in map(format_component, components) if label in handles]
        legend_options = {"loc": "outside upper center", "ncols": 8 if len(fits) > 1 else 5, "markerscale": 2}
        figure.legend(
            [handles[label] for label in labels], labels, columnspacing=0.8, handletextpad=0, **legend_options
        )
        caption = "The measurements, and each series' most probable form at its own calibrated values."
        if len(fits) < len(estimation.fits):
            caption += f" Of {len(estimation.fits)} series, the {len(fits)} with the most weight are shown."
        return style.render_figure("series", caption, figure)


def plot_estimation(estimation: Estimation) -> list[RenderedFigure]:
    controls = [forest_figure(estimation, controls=True)] if estimation.controls else []
    return [forest_figure(estimation), *controls, _plot_forms(estimation), _plot_series(estimation)]
