"""The terms that a linear sum may contain: 1, means of descriptors, mole fractions, inputs and category levels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from symglass.chemistry.descriptors import DESCRIPTORS
from symglass.chemistry.formulas import count_atoms, get_elements
from symglass.core.arrays import BoolArray, FloatArray
from symglass.equation.glasses import Glasses
from symglass.equation.scope import Scope
from symglass.equation.values import CoefficientTable, Value
from symglass.expression.tree import Expr, LeafType, make_number
from symglass.regression.digits import round_significant
from symglass.regression.prior import compute_prior_covariance

BUNDLED_DESCRIPTORS = (
    *("M", "atoms", "oxygens", "cations", "anions", "U", "G", "bond_strength", "radius", "ionic_volume"),
    *("field_strength", "electronegativity", "basicity", "network_cations", "modifier_oxygen", "bond_ends"),
)
EXTENSIVE_DESCRIPTORS = ("U", "ionic_volume", "network_cations", "modifier_oxygen", "bond_ends")  # per formula unit
MAX_MISSING_FRACTION = 0.3  # of the components; a descriptor that lacks more is not used
MIN_RELATIVE_STD = 1e-3  # a term that varies less is collinear with the constant
# A fraction's scale is the geometric mean of its standard deviation and this, so rare components are shrunk more.
REFERENCE_FRACTION_STD = 0.2


class Term(NamedTuple):
    leaf: Expr  # the literal 1 for the constant; a `LeafType.LEVEL` without a name for a category
    level: str = ""


def _find_donor(component: str, table: CoefficientTable, components: tuple[str, ...]) -> str:
    """Return the most similar of `components` that has an entry, preferring a compound of the same elements."""
    covariance = compute_prior_covariance(components)
    distances = dict(zip(components, np.diag(covariance) - 2 * covariance[components.index(component)]))
    donors = (name for name in components if name in table.entries)
    return min(donors, key=lambda name: (get_elements(name) != get_elements(component), distances[name]))


def _impute_entry(name: str, table: CoefficientTable, component: str, components: tuple[str, ...]) -> Value:
    atom_counts = count_atoms(component)
    atom_count, anion_count = sum(atom_counts.values()), atom_counts.get("O", 0) + atom_counts.get("F", 0)
    if name in ("anions", "cations") and anion_count:
        return Value(value=anion_count if name == "anions" else atom_count - anion_count, source="formula")
    donor = _find_donor(component, table, components)
    value, source = table.entries[donor].value, f"missing, so taken from {donor}"
    if name in EXTENSIVE_DESCRIPTORS:
        value = round_significant(value * atom_count / sum(count_atoms(donor).values()), 4)
        source += " in proportion to the number of atoms"
    return Value(value=value, status="convention", source=source)


def _complete_table(name: str, table: CoefficientTable, components: tuple[str, ...]) -> CoefficientTable:
    entries = {key: table.entries.get(key) or _impute_entry(name, table, key, components) for key in components}
    factors = {key: factor for key, factor in table.factors.items() if key in components}
    return table.model_copy(update={"entries": entries, "factors": factors})


def complete_descriptors(scope: Scope, components: tuple[str, ...]) -> dict[str, CoefficientTable]:
    """Return the usable descriptors, each with exactly one entry per component, so an equation refuses any other."""
    return {
        name: _complete_table(name, table, components)
        for name, table in scope.tables.items()
        if (name in BUNDLED_DESCRIPTORS or name not in DESCRIPTORS)
        and not table.column
        and np.isnan(table.lookup(components)).mean() <= MAX_MISSING_FRACTION
    }


def _find_independent_columns(matrix: FloatArray) -> BoolArray:
    """Return the mask of the columns that are no combination of earlier ones, as atoms = cations + anions is."""
    matrix = matrix / (np.linalg.norm(matrix, axis=0) + 1e-300)
    return np.diff([0, *(np.linalg.matrix_rank(matrix[:, : i + 1], 1e-9) for i in range(matrix.shape[1]))]) > 0


@dataclass(frozen=True)
class TermBasis:
    """Every term is linear in a glass's inputs, which are sparse: its fractions, columns and level indicators."""

    terms: tuple[Term, ...]  # the constant is first
    levels: tuple[Term, ...]
    transform: FloatArray  # [input, term]; it gives each term divided by its scale
    scales: FloatArray
    means: FloatArray  # of the scaled terms

    @staticmethod
    def from_glasses(glasses: Glasses, descriptors: dict[str, CoefficientTable]) -> TermBasis:
        components = glasses.components
        levels = tuple(
            Term(Expr(LeafType.LEVEL, column=column), level)
            for column, labels in glasses.categories.items()
            for level in sorted(set(labels))
        )
        terms = [Term(make_number(1)), *(Term(Expr(LeafType.AVG, name=name)) for name in descriptors)]
        terms += [Term(Expr(LeafType.FRACTION, name=name)) for name in components]
        terms += [*(Term(Expr(LeafType.COLUMN, name=name)) for name in glasses.columns), *levels]
        tables = [np.ones(len(components)), *(table.lookup(components) for table in descriptors.values())]
        component_block = np.column_stack([*tables, np.eye(len(components))])
        transform = linalg.block_diag(component_block, np.eye(len(glasses.columns) + len(levels)))
        inputs = _encode_inputs(glasses, levels)
        means = inputs.mean(axis=0) @ transform
        stds = np.sqrt(np.sum(transform * (np.atleast_2d(np.cov(inputs.T)) @ transform), axis=0).clip(0))
        fraction_mask = np.array([term.leaf.op == LeafType.FRACTION for term in terms])
        scales = np.r_[1, np.where(fraction_mask, np.sqrt(stds * REFERENCE_FRACTION_STD), stds)[1:]]
        usable_mask = stds > MIN_RELATIVE_STD * np.abs(means)
        usable_mask[: len(tables)] &= _find_independent_columns(np.column_stack(tables))
        indices = np.r_[0, np.flatnonzero(usable_mask)]
        terms, scales = [terms[index] for index in indices], scales[indices]
        return TermBasis(tuple(terms), levels, transform[:, indices] / scales, scales, means[indices] / scales)

    def encode_inputs(self, glasses: Glasses) -> FloatArray:
        return _encode_inputs(glasses, self.levels)

    def get_mask(self, *leaf_types: LeafType) -> BoolArray:
        return np.array([term.leaf.op in leaf_types for term in self.terms])


def _encode_inputs(glasses: Glasses, levels: tuple[Term, ...]) -> FloatArray:
    indicators = [glasses.categories[term.leaf.column] == term.level for term in levels]
    return np.column_stack([glasses.fractions, *glasses.columns.values(), *indicators])
