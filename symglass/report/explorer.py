"""The data and code of the report's interactive parts: plots, calculators and copy buttons."""

import gzip
import json
from typing import Any, NamedTuple

import numpy as np

from symglass.chemistry.formulas import compute_molar_mass
from symglass.core.arrays import FloatArray, IntArray
from symglass.data.dataset import Dataset
from symglass.data.importers.sciglass import format_composition
from symglass.discovery.result import Result
from symglass.equation.model import Equation
from symglass.exporters.excel_clipboard import to_excel_clipboard
from symglass.exporters.formats import export
from symglass.exporters.javascript import render_javascript_declarations
from symglass.manuscript.supplement import list_sources
from symglass.report.labels import format_component, format_unit

MAX_PLOTTED_ROWS = 1_500


class Explorer(NamedTuple):
    selected_index: int  # in the front
    calculators: list[str]  # the JavaScript declarations of each equation
    compressed_data: bytes  # gzipped JSON


def _round_values(values: FloatArray) -> list[float | None]:
    return [float(f"{value:.6g}") if np.isfinite(value) else None for value in values.tolist()]


def _get_input_values(dataset: Dataset) -> dict[str, list[Any]]:
    """Return the values of each input other than the composition, in the unit of its header."""
    glasses = dataset.glasses
    return {
        column.name: list(glasses.categories[column.name])
        if column.categorical
        else _round_values(column.from_formula_unit(glasses.columns[column.name]))
        for column in dataset.inputs
    }


def _describe_rows(dataset: Dataset) -> list[str]:
    """Return each row's composition, other inputs and publication, on separate lines."""
    inputs, sources, descriptions = _get_input_values(dataset), list_sources(dataset), []
    for index, fractions in enumerate(dataset.glasses.fractions):
        composition = format_composition(dict(zip(dataset.glasses.components, 100 * fractions)))
        lines = [
            composition and f"{composition} (mol%)",
            *(f"{column.label}: {inputs[column.name][index]}" for column in dataset.inputs),
            sources[index] if sources else "",
            "" if dataset.provenance.is_bundled else f"Row {dataset.row_numbers[index]}",
        ]
        descriptions.append("\n".join(filter(None, lines)))
    return descriptions


def _build_example(dataset: Dataset) -> dict[str, Any]:
    """Return the inputs of the row with the median target, on the dataset's basis. The calculator starts there."""
    row = dataset.take_rows(np.argsort(dataset.y, kind="stable")[[len(dataset) // 2]])
    components = row.glasses.components
    weights = row.glasses.fractions[0] * [
        compute_molar_mass(name) if dataset.basis == "wt" else 1 for name in components
    ]
    amounts = zip(components, _round_values((100 * weights / weights.sum()).round(3)))
    inputs = {name: values[0] for name, values in _get_input_values(row).items()}
    return {name: amount for name, amount in amounts if amount} | inputs


def _build_equation_data(equation: Equation, sample: Dataset, held_out: FloatArray) -> dict[str, Any]:
    levels, held_out_mask = equation.domain.levels, np.isfinite(held_out)
    components = [name for name in equation.components if name in equation.domain.components]
    return {
        "predictions": _round_values(np.where(held_out_mask, held_out, equation.predict(sample.glasses).predicted)),
        "heldOutFlags": held_out_mask.tolist(),
        "hasComposition": bool(components),
        "fields": [
            *({"name": name, "label": format_component(name)} for name in components),
            *(
                {"name": column.name, "label": column.label, "levels": levels.get(column.name), "isInput": True}
                for column in equation.inputs
            ),
        ],
        "clipboardTexts": {
            "LaTeX": export(equation, "latex"),
            "Word": export(equation, "mathml"),
            "MATLAB": export(equation, "matlab"),
            "Excel": to_excel_clipboard(equation),
        },
    }


def _select_plotted_rows(dataset: Dataset) -> IntArray:
    """Return at most `MAX_PLOTTED_ROWS` indices, at evenly spaced ranks of the target."""
    ranks = np.linspace(0, len(dataset) - 1, min(len(dataset), MAX_PLOTTED_ROWS)).round().astype(int)
    return np.sort(np.argsort(dataset.y, kind="stable")[ranks])


def build_explorer(result: Result) -> Explorer:
    row_indices, target = _select_plotted_rows(result.data), result.equation.target
    sample, selected_index = result.data.take_rows(row_indices), result.front.index(result.equation)
    # Only the selected equation has held-out predictions for each row.
    held_out = np.full((len(result.front), len(sample)), np.nan)
    held_out[selected_index] = result.held_out[row_indices]
    data = {
        "target": {"name": target.name, "unit": format_unit(target.given_unit), "isLog": target.log},
        "rowCount": len(result.data),
        "measured": _round_values(sample.measured_values),
        "descriptions": _describe_rows(sample),
        "basis": sample.basis,
        "example": _build_example(sample),
        "equations": [
            _build_equation_data(equation, sample, values) for equation, values in zip(result.front, held_out)
        ],
    }
    calculators = list(map(render_javascript_declarations, result.front))
    return Explorer(selected_index, calculators, gzip.compress(json.dumps(data).encode(), 6, mtime=0))
