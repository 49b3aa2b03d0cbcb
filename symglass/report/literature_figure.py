"""The figure of a dataset among its published neighbors."""

import numpy as np

from symglass.data.dataset import Dataset
from symglass.data.importers.sciglass import CREDIT
from symglass.literature.neighbors import Neighbors
from symglass.report import style
from symglass.report.labels import format_component
from symglass.report.rendered_figure import RenderedFigure
from symglass.report.style import COLORS, GRAY, render_figure

MAX_PLOTTED_NEIGHBORS = 150


def plot_neighbors(dataset: Dataset, neighbors: Neighbors) -> RenderedFigure:
    """Plot the target against the component that has the largest covariance with it in `dataset`."""
    index = int(np.abs((dataset.y - dataset.y.mean()) @ dataset.glasses.fractions).argmax())
    rows = np.argsort(neighbors.distances, kind="stable")[:MAX_PLOTTED_NEIGHBORS][::-1]
    distances, values = 100 * neighbors.distances[rows], dataset.target.from_formula_unit(neighbors.y[rows])
    opacities = 1 - 0.75 * distances / (distances.max() or 1)
    axes = style.create_figure().subplots()
    amounts = 100 * neighbors.glasses.fractions[rows, index]
    axes.scatter(amounts, values, 10, GRAY, alpha=opacities, linewidths=0)
    axes.scatter([], [], 10, GRAY, linewidths=0, label="published")
    axes.scatter(100 * dataset.glasses.fractions[:, index], dataset.measured_values, 16, COLORS[1], label="this work")
    axes.set(
        xlabel=f"{format_component(dataset.glasses.components[index])} (mol%)",
        yscale="log" if dataset.target.log else "linear",
    )
    style.set_axis_label(axes.yaxis, dataset.target)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    caption = (
        f"The measured glasses among the {len(rows)} nearest in SciGlass, which differ from them by up to "
        f"{distances.max():.0f} mol%. A paler point "
        f"is more distant. The other components vary too. {CREDIT}"
    )
    return render_figure("literature", caption, axes.figure)
