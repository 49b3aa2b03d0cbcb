"""The figure of a property against temperature."""

import numpy as np

from symglass.data.dataset import Dataset
from symglass.equation.curves import find_temperature
from symglass.equation.model import Equation
from symglass.report import style
from symglass.report.curves import describe_glass, select_curves
from symglass.report.rendered_figure import RenderedFigure
from symglass.report.style import COLORS, render_figure

MAX_PLOTTED_GLASSES = 5
CURVE_POINT_COUNT = 100


def plot_curves(equation: Equation, dataset: Dataset) -> RenderedFigure | None:
    """Return None unless some glasses were measured at several temperatures."""
    column = find_temperature(equation.inputs)
    if not (column and dataset.glasses.components) or dataset.glasses.count_compositions() == len(dataset):
        return None
    axes, curves = style.create_figure().subplots(), select_curves(dataset, column, MAX_PLOTTED_GLASSES)
    for number, (rows, color, marker) in enumerate(zip(curves, COLORS, style.MARKERS), 1):
        temperatures = dataset.glasses.columns[column.name][rows]
        grid = np.linspace(0.98 * temperatures.min(), 1.02 * temperatures.max(), CURVE_POINT_COUNT)
        glasses = dataset.glasses.take_rows(np.full(len(grid), rows[0])).with_column(column.name, grid)
        axes.plot(column.from_formula_unit(grid), equation.predict(glasses).predicted, color=color)
        x = column.from_formula_unit(temperatures)
        axes.scatter(x, dataset.measured_values[rows], 12, color, marker=marker, label=str(number))
    axes.set(yscale="log" if dataset.target.log else "linear")
    style.set_axis_label(axes.xaxis, column)
    style.set_axis_label(axes.yaxis, dataset.target)
    axes.legend()
    key = "; ".join(f"{number}, {describe_glass(dataset, rows[0])}" for number, rows in enumerate(curves, 1))
    return render_figure("curves", f"The equation (lines) and the measurements (points). In mol%: {key}.", axes.figure)
