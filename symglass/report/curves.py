"""The curves of a property against temperature, and the fixed points of a viscosity."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from symglass.core.arrays import IntArray
from symglass.data.dataset import Dataset
from symglass.data.importers.sciglass import format_composition
from symglass.equation.curves import FIXED_POINTS, convert_log_viscosity, find_temperature, is_viscosity
from symglass.equation.inverse import resolve_level, solve_input
from symglass.equation.model import Equation
from symglass.equation.values import Column

MAX_LISTED_GLASSES = 40
POINT_LABELS = {"working": "Working", "softening": "Softening", "Tg": "Annealing, Tg", "strain": "Strain"}


class FixedPoints(NamedTuple):
    table: pd.DataFrame | None  # of text; None if the viscosity has no unit
    glass_count: int


def select_curves(dataset: Dataset, column: Column, count: int) -> list[IntArray]:
    """Return the rows of up to `count` curves. They span the data, and have at least the median number of points."""
    glasses = dataset.glasses
    conditions = {
        name: values for name, values in {**glasses.columns, **glasses.categories}.items() if name != column.name
    }
    keys = pd.DataFrame([glasses.compute_composition_ids(), *conditions.values()]).T
    curves = [np.asarray(rows) for rows in keys.groupby(list(keys.columns), sort=False).indices.values()]
    if len(curves) <= count:
        return sorted(curves, key=lambda rows: int(rows[0]))
    min_size = np.median(list(map(len, curves)))
    curves = [rows for rows in curves if len(rows) >= min_size]
    curves.sort(key=lambda rows: float(glasses.columns[column.name][rows].mean()))
    return [curves[index] for index in np.unique(((np.arange(count) + 0.5) / count * len(curves)).astype(int))]


def describe_glass(dataset: Dataset, row: int) -> str:
    amounts = dict(zip(dataset.glasses.components, (100 * dataset.glasses.fractions[row]).round(1).tolist()))
    return format_composition(amounts)


def tabulate_fixed_points(equation: Equation, dataset: Dataset) -> FixedPoints | None:
    """Return the fixed points and the fragility of the glasses, or None unless `equation` is a viscosity curve."""
    if not ((column := find_temperature(equation.inputs)) and is_viscosity(target := equation.target)):
        return None
    if convert_log_viscosity(target, 0) is None:
        return FixedPoints(None, 0)
    rows = np.array([rows[0] for rows in select_curves(dataset, column, MAX_LISTED_GLASSES)])
    glasses = dataset.glasses.take_rows(rows)
    table = pd.DataFrame({"Row": dataset.row_numbers[rows], "mol%": [describe_glass(dataset, row) for row in rows]})
    points = {name: solve_input(equation, glasses, column, resolve_level(target, name)) for name in POINT_LABELS}
    for name, prediction in points.items():
        table[f"{POINT_LABELS[name]} ({column.given_unit})"] = [
            "–"
            if np.isnan(value)
            else f"{value:.0f}{'' if is_inside else '*'}"
            + f" ({lower:.0f} to {upper:.0f})" * bool(np.isfinite(lower + upper))
            for value, lower, upper, is_inside in zip(*prediction)
        ]
    transitions = column.to_formula_unit(points["Tg"].predicted)
    colder, hotter = (glasses.with_column(column.name, transitions / ratio) for ratio in (1.0001, 0.9999))
    decade = (resolve_level(target, "Tg") - resolve_level(target, "working")) / (
        FIXED_POINTS["Tg"] - FIXED_POINTS["working"]
    )
    fragilities = (equation.predict_values(colder) - equation.predict_values(hotter)) / 0.0002 / decade
    table["Fragility"] = ["–" if np.isnan(value) else f"{value:.1f}" for value in fragilities]
    return FixedPoints(
        table.drop(columns="Row") if dataset.provenance.is_bundled else table, dataset.glasses.count_compositions()
    )
