"""Stage 6, curation: merging and removing rows before any split. Each step adds a note on its effect."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from symglass.chemistry.formulas import is_fluoride
from symglass.core.arrays import BoolArray, FloatArray, IntArray
from symglass.core.errors import SymglassError
from symglass.core.text import format_count, format_list
from symglass.data.dataset import Dataset
from symglass.data.raw_table import format_rows
from symglass.equation.glasses import Glasses

MAX_INFLATION_FACTOR = 100  # an input with a larger variance inflation factor is reported as collinear


@dataclass(frozen=True)
class CurationSettings:
    """The defaults apply to a user's table, and only merge repeated measurements."""

    trim: float = 0.0  # the percentage of target values that is removed at each end
    min_glasses: int = 1  # the number of glasses that a component must occur in
    min_spread: float = 0.0  # the standard deviation, in mol%, that a component must have
    min_fluoride: float = 0.0  # the total of fluorides, in mol%, that a glass must have


def curate_dataset(dataset: Dataset, settings: CurationSettings) -> Dataset:
    if settings.min_fluoride:
        fluoride_mask = [is_fluoride(name) for name in dataset.glasses.components]
        row_mask = 100 * dataset.glasses.fractions[:, fluoride_mask].sum(axis=1) >= settings.min_fluoride - 1e-9
        dataset = filter_rows(dataset, row_mask, f"with under {settings.min_fluoride:g} mol% of fluorides")
    dataset = _merge_replicates(dataset)
    if settings.trim:
        trim_count = int(len(dataset) * settings.trim / 100)
        min_y, max_y = np.sort(dataset.y)[[trim_count, -1 - trim_count]]
        row_mask = (dataset.y >= min_y) & (dataset.y <= max_y)
        dataset = filter_rows(dataset, row_mask, f"in the outer {settings.trim:g}% at each end")
    if settings.min_spread:
        fractions = dataset.glasses.fractions
        # A component that most glasses contain is not a dopant, even if its amount is constant.
        dopant_mask = fractions.any(axis=0) & ((fractions > 0).mean(axis=0) < 0.5)
        component_mask = dopant_mask & (100 * fractions.std(axis=0) < settings.min_spread)
        dataset = _drop_components(dataset, component_mask, f"that varies by under {settings.min_spread:g} mol%")
    if settings.min_glasses > 1:
        dataset = _drop_rare_components(dataset, settings.min_glasses)
    dataset = replace(dataset, glasses=dataset.glasses.drop_absent_components())
    dataset = dataset.with_notes(*_describe_collinearity(dataset), f"{format_count(len(dataset), 'row')} to fit.")
    return replace(dataset, glasses=_sort_components(dataset.glasses))


def filter_rows(dataset: Dataset, row_mask: BoolArray, reason: str) -> Dataset:
    """Keep the rows in `row_mask`, and add a note that describes the others with `reason`."""
    if not row_mask.any():
        raise SymglassError(f"No row of {dataset.name} remains after removing those {reason}.")
    if row_mask.all():
        return dataset
    note = f"Removed {format_count(int((~row_mask).sum()), 'row')} {reason}{_format_row_suffix(dataset, ~row_mask)}."
    return dataset.take_rows(row_mask).with_notes(note)


def _format_row_suffix(dataset: Dataset, row_mask: BoolArray) -> str:
    return "" if dataset.provenance.is_bundled else f" ({format_rows(dataset.row_numbers[row_mask])})"


def assign_replicate_ids(key_columns: Iterable[np.ndarray]) -> IntArray:
    """Return one ID per row, in order of first occurrence. Rows with equal values in all `key_columns` share it."""
    keys = np.array([column if column.dtype == float else pd.factorize(column)[0] for column in key_columns], float)
    # Rows are hashed as bytes, so -0.0 and each NaN need one representation.
    keys = np.ascontiguousarray(np.where(np.isnan(keys), np.nan, keys + 0.0).T)
    return pd.factorize(keys.view(f"V{keys.itemsize * keys.shape[1]}").ravel().astype(object))[0]


def _merge_groups(dataset: Dataset, glass_ids: IntArray) -> IntArray | None:
    """Return for each glass the group with the least label, which does not depend on the row order."""
    if dataset.groups is None:
        return None
    labels = dataset.group_labels
    order = sorted(range(len(labels)), key=lambda group: (len(labels[group]), labels[group]))
    groups_by_rank = np.r_[np.array(order, int), len(labels) : dataset.groups.max() + 1]
    return groups_by_rank[pd.Series(np.argsort(groups_by_rank)[dataset.groups]).groupby(glass_ids).min().to_numpy()]


def _merge_replicates(dataset: Dataset) -> Dataset:
    """Replace rows that have equal inputs by their median."""
    glasses = dataset.glasses
    key_columns = [*np.round(glasses.fractions, 8).T, *glasses.columns.values(), *glasses.categories.values()]
    glass_ids = assign_replicate_ids(key_columns)
    _, first_rows, counts = np.unique(glass_ids, return_index=True, return_counts=True)
    if len(first_rows) == len(dataset):
        return dataset

    def compute_medians(values: FloatArray) -> FloatArray:
        return pd.Series(values).groupby(glass_ids).median().to_numpy(copy=True)

    replicate_mask = counts[glass_ids] > 1
    sigma = None if dataset.sigma is None else compute_medians(dataset.sigma)
    groups = _merge_groups(dataset, glass_ids)
    return replace(dataset.take_rows(first_rows), y=compute_medians(dataset.y), sigma=sigma, groups=groups).with_notes(
        f"Merged {replicate_mask.sum():,} repeated measurements{_format_row_suffix(dataset, replicate_mask)} "
        f"into {format_count(int((counts > 1).sum()), 'median')}."
    )


def _drop_rare_components(dataset: Dataset, min_glasses: int) -> Dataset:
    """Iterate to a fixed point, because removing the glasses of one component can make another component rare."""
    presence_mask = dataset.glasses.fractions > 0
    rare_mask = np.zeros(presence_mask.shape[1], dtype=bool)
    while True:
        counts = presence_mask[~presence_mask[:, rare_mask].any(axis=1)].sum(axis=0)
        if not (new_rare_mask := (counts > 0) & (counts < min_glasses)).any():
            return _drop_components(dataset, rare_mask, f"found in under {min_glasses} glasses")
        rare_mask |= new_rare_mask


def _drop_components(dataset: Dataset, component_mask: BoolArray, reason: str) -> Dataset:
    """Remove every glass that contains a component in `component_mask`."""
    names = format_list(np.array(dataset.glasses.components)[component_mask])
    row_mask = ~dataset.glasses.fractions[:, component_mask].any(axis=1)
    return filter_rows(dataset, row_mask, f"containing a component {reason}: {names}")


def compute_inflation_factors(dataset: Dataset) -> dict[str, float]:
    """Return the variance inflation factor of each varying input. Fractions sum to 1, so the largest is omitted."""
    glasses = dataset.glasses
    inputs = {name: x for name, x in zip(glasses.components, glasses.fractions.T) if np.ptp(x) > 1e-9}
    if inputs:
        del inputs[max(inputs, key=lambda name: inputs[name].mean())]
    inputs |= {name: values for name, values in glasses.columns.items() if np.ptp(values) > 0}
    if len(inputs) < 2:
        return dict.fromkeys(inputs, 1.0)
    correlation = np.corrcoef([x / np.abs(x).max() for x in inputs.values()]) + 1e-10 * np.eye(len(inputs))
    return dict(zip(inputs, np.diag(np.linalg.inv(correlation)).tolist()))


def _describe_collinearity(dataset: Dataset) -> Iterator[str]:
    glasses = dataset.glasses
    if names := [name for name, x in zip(glasses.components, glasses.fractions.T) if np.ptp(x) <= 1e-9]:
        yield f"The amount of {format_list(names)} is constant, so its effect cannot be estimated."
    if names := [name for name, factor in compute_inflation_factors(dataset).items() if factor > MAX_INFLATION_FACTOR]:
        cause = f"{format_list(names)} vary together (variance inflation over {MAX_INFLATION_FACTOR})"
        yield f"{cause}, so their separate effects are uncertain. All are kept."


def _sort_components(glasses: Glasses) -> Glasses:
    """Sort by descending total amount, so that a fit does not depend on the order of the table's columns.

    The first component is the reference entry of each coefficient table.
    """
    totals = np.round(glasses.fractions.sum(axis=0), 6)
    order = sorted(range(len(totals)), key=lambda i: (-totals[i], glasses.components[i]))
    # After rounding, the same glasses give identical values whether they were in mol% or in fractions.
    fractions = np.round(glasses.fractions[:, order], 13)
    return replace(glasses, components=tuple(glasses.components[i] for i in order), fractions=fractions)
