"""The inputs of an equation, for any number of glasses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from symglass.core.arrays import BoolArray, FloatArray, IntArray, StringArray

type GlassRecord = tuple[Mapping[str, float], Mapping[str, float | str]]  # mole fractions and other inputs


@dataclass(frozen=True)
class Glasses:
    components: tuple[str, ...]
    fractions: FloatArray  # mole fractions as [glass, component]; zero columns if there is no composition
    columns: Mapping[str, FloatArray] = field(default_factory=dict)  # in the formula's units
    categories: Mapping[str, StringArray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.fractions)

    def get_fraction(self, component: str) -> FloatArray:
        if component not in self.components:
            return np.zeros(len(self))
        return self.fractions[:, self.components.index(component)]

    def compute_composition_ids(self) -> IntArray:
        """Return an ID per row, equal for equal compositions. One random projection is faster to sort than the rows."""
        weights = np.random.default_rng(0).random(len(self.components))
        return np.unique((self.fractions * weights).sum(axis=1).round(13), return_inverse=True)[1]

    def count_compositions(self) -> int:
        return len(np.unique(self.compute_composition_ids()))

    def with_column(self, name: str, values: FloatArray | float) -> Glasses:
        return replace(self, columns={**self.columns, name: np.zeros(len(self)) + values})

    def take_rows(self, rows: IntArray | BoolArray | slice) -> Glasses:
        return Glasses(
            self.components,
            self.fractions[rows],
            {name: values[rows] for name, values in self.columns.items()},
            {name: values[rows] for name, values in self.categories.items()},
        )

    def drop_absent_components(self) -> Glasses:
        mask = np.count_nonzero(self.fractions, axis=0) > 0
        return Glasses(tuple(compress(self.components, mask)), self.fractions[:, mask], self.columns, self.categories)

    def blend_rows(self, weights: FloatArray, rows: IntArray) -> Glasses:
        """Return new glasses. Glass i is the mean of the glasses `rows[i]`, weighted by `weights[i]`."""
        return Glasses(
            self.components,
            np.einsum("gr,grc->gc", weights, self.fractions[rows]),
            {name: (weights * values[rows]).sum(axis=1) for name, values in self.columns.items()},
            {name: values[rows[:, 0]] for name, values in self.categories.items()},
        )

    @staticmethod
    def concatenate(parts: Sequence[Glasses]) -> Glasses:
        """Concatenate `parts`, which must have the same components and columns."""
        return Glasses(
            parts[0].components,
            np.concatenate([part.fractions for part in parts]),
            {name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns},
            {name: np.concatenate([part.categories[name] for part in parts]) for name in parts[0].categories},
        )

    @staticmethod
    def from_records(records: Sequence[GlassRecord]) -> Glasses:
        components = tuple(dict.fromkeys(name for fractions, _ in records for name in fractions))
        matrix = np.array([[fractions.get(name, 0.0) for name in components] for fractions, _ in records])
        inputs = {name: [values[name] for _, values in records] for name in records[0][1]}
        categories = {name: np.array(values, object) for name, values in inputs.items() if isinstance(values[0], str)}
        columns = {name: np.array(values, float) for name, values in inputs.items() if name not in categories}
        return Glasses(components, matrix, columns, categories)
