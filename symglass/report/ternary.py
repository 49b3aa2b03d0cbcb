"""The ternary map of an equation or a baseline."""

from collections import Counter
from collections.abc import Sequence
from statistics import mode

import mpltern  # noqa: F401  Registers the projection.
import numpy as np
from matplotlib.colors import Normalize

from symglass.comparison.baselines import FittedBaseline
from symglass.core.errors import SymglassError
from symglass.core.options import check_choice
from symglass.data.dataset import Dataset
from symglass.equation.glasses import Glasses
from symglass.equation.model import Equation
from symglass.report import style
from symglass.report.labels import format_component, format_unit
from symglass.report.rendered_figure import RenderedFigure
from symglass.report.style import render_figure

GRID_RESOLUTION = 100
MIN_SYSTEM_GLASSES = 5
# A measured glass is plotted if the mole fractions of the three components sum to at least this value.
MIN_TERNARY_FRACTION = 0.99


def find_most_common_ternary(glasses: Glasses) -> list[str]:
    """Return the three-component system with the most `glasses`, or [] if it has fewer than `MIN_SYSTEM_GLASSES`."""
    present_mask = glasses.fractions > 0
    counts = Counter(tuple(np.flatnonzero(row)) for row in present_mask[present_mask.sum(axis=1) == 3])
    indices, glass_count = counts.most_common(1)[0] if counts else ((), 0)
    return [glasses.components[i] for i in indices] if glass_count >= MIN_SYSTEM_GLASSES else []


def check_corners(components: Sequence[str], dataset: Dataset) -> None:
    if len(set(components)) != 3 or len(components) != 3:
        names = ",".join(components)
        raise SymglassError(f"A ternary map needs three different components, as in MgF2,AlF3,SiO2; got {names}.")
    for name in components:
        check_choice(f"component in {dataset.name} named", name, dataset.glasses.components)


def _build_grid(components: Sequence[str], glasses: Glasses) -> Glasses:
    """Return a simplex grid over `components`, with the other inputs at their median or mode in `glasses`."""
    n = GRID_RESOLUTION
    fractions = np.array([(i, j, n - i - j) for i in range(n + 1) for j in range(n + 1 - i)]) / n
    columns = {name: np.full(len(fractions), np.median(values)) for name, values in glasses.columns.items()}
    categories = {name: np.full(len(fractions), mode(labels), object) for name, labels in glasses.categories.items()}
    return Glasses(tuple(components), fractions, columns, categories)


@style.use_journal_style()
def ternary_map(
    model: Equation | FittedBaseline, components: Sequence[str], data: Dataset, name: str = "ternary"
) -> RenderedFigure:
    """Plot `model` over three `components`, in gray outside its domain, with the glasses of `data` as points.

    `data` is `Result.data` or `Comparison.data`. Other inputs are fixed at their median or mode.
    """
    check_corners(components, data)
    grid = _build_grid(components, data.glasses)
    predictions = data.target.from_formula_unit(model.predict_values(grid))
    domain_mask = model.predict(grid).in_domain if isinstance(model, Equation) else model.domain.contains(grid)
    domain_mask = domain_mask & np.isfinite(predictions)
    points = np.column_stack([data.glasses.get_fraction(component) for component in components])
    ternary_mask = points.sum(axis=1) >= MIN_TERNARY_FRACTION
    points, y = points[ternary_mask], data.measured_values[ternary_mask]
    color_values = np.r_[predictions[domain_mask], y] if domain_mask.any() else data.measured_values
    norm = Normalize(color_values.min(), color_values.max() + 1e-9 * abs(color_values.max()) + 1e-300)
    figure = style.create_figure(3.0)
    axes = figure.add_subplot(projection="ternary", ternary_sum=100.0)
    axes.set_title("", y=1)  # an automatic position would measure every tick label in each draw
    predictions = np.where(np.isfinite(predictions), predictions, norm.vmin)
    mesh = axes.tripcolor(*grid.fractions.T, predictions, shading="gouraud", rasterized=True, cmap="viridis", norm=norm)
    if not domain_mask.all():
        indicator = 1.0 * ~domain_mask
        axes.tricontourf(*grid.fractions.T, indicator, levels=[0.5, 2], colors=["#C8C8C8"], alpha=0.9, zorder=2)
    axes.scatter(*points.T, s=9, c=y, edgecolors="black", linewidths=0.4, zorder=3, cmap="viridis", norm=norm)
    axes.set(**dict(zip(("tlabel", "llabel", "rlabel"), map(format_component, components))))
    figure.colorbar(mesh, cax=axes.inset_axes((1.12, 0.15, 0.04, 0.75)), label=format_unit(data.target.label))
    label = "The equation" if isinstance(model, Equation) else model.label
    return render_figure(name, f"{label}, in mol%. Points are measured glasses; grey is outside the domain.", figure)
