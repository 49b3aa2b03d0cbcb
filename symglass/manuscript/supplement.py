"""The CSV supplement, which has every fitted row."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from symglass.core.arrays import FloatArray
from symglass.data.dataset import Dataset
from symglass.data.importers.sciglass import load_publication_labels
from symglass.data.writing import encode_csv
from symglass.equation.model import Equation

SUPPLEMENT_NAME = "data.csv"
LITERATURE_SUPPLEMENT_NAME = "literature.csv"


def list_sources(dataset: Dataset) -> list[str]:
    """Return the label of each row's group, or nothing if the dataset has no labels."""
    if dataset.groups is None or not (labels := dataset.group_labels):
        return []
    if dataset.provenance.is_bundled and dataset.group_name == "source":
        labels = tuple(map(load_publication_labels().get, labels, labels))
    return [labels[group] if group < len(labels) else "" for group in dataset.groups.tolist()]


def _trim_digits(values: FloatArray) -> FloatArray:
    """Remove the floating-point error of a unit conversion."""
    return np.array([float(f"{value:.12g}") for value in values.tolist()])


def _list_input_columns(dataset: Dataset) -> Iterator[tuple[str, ArrayLike]]:
    glasses = dataset.glasses
    for name, fractions in zip(glasses.components, glasses.fractions.T):
        yield f"{name} (mol%)", (100 * fractions).round(10)
    for column in dataset.inputs:
        if column.categorical:
            yield column.label, glasses.categories[column.name]
        else:
            yield column.label, _trim_digits(column.from_formula_unit(glasses.columns[column.name]))


def encode_literature_supplement(equation: Equation) -> dict[str, bytes]:
    """Return the CSV file of the publications in the prior by its name, or nothing if there was no prior."""
    if (literature := equation.record.literature) is None:
        return {}
    frame = pd.DataFrame([publication.model_dump() for publication in literature.publications], dtype=object)
    return {LITERATURE_SUPPLEMENT_NAME: encode_csv(frame.assign(credit=pd.Series([equation.record.credit])))}


def encode_supplement(equation: Equation, dataset: Dataset, held_out: FloatArray | None) -> bytes:
    """Return the rows of `dataset` as CSV. `held_out` has each row's test prediction, or NaN."""
    target, predictions = dataset.target, equation.predict(dataset.glasses).predicted
    results = {
        "predicted": predictions,
        "residual": predictions - dataset.measured_values,
        "held-out prediction": held_out,
    }
    suffix = f" ({target.given_unit})" * bool(target.given_unit)
    columns = [*_list_input_columns(dataset), (target.label, _trim_digits(dataset.measured_values))]
    columns += [(name + suffix, _trim_digits(values)) for name, values in results.items() if values is not None]
    if sources := list_sources(dataset):
        columns.append((dataset.group_name, sources))
    if credit := equation.record.credit:
        columns.append(("credit", [credit, *[""] * (len(dataset) - 1)]))
    return encode_csv(pd.concat([pd.Series(values, name=name) for name, values in columns], axis=1))
