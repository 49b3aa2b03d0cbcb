"""The Equation model: a formula with its values, units, domain, interval and provenance."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np
from pydantic import model_validator

from symglass.core.arrays import BoolArray, FloatArray
from symglass.core.errors import SymglassError
from symglass.core.options import Basis
from symglass.equation.domain import Constraint, Domain, Interval
from symglass.equation.glasses import Glasses
from symglass.equation.record import Record
from symglass.equation.scope import Scope
from symglass.equation.summary import describe_equation
from symglass.equation.typeset import typeset_latex
from symglass.equation.values import FrozenModel, Target, Value
from symglass.equation.violations import find_violations
from symglass.expression.tree import TABLE_LEAVES, Expr, LeafType


class ReferencePrediction(FrozenModel):
    """A synthetic glass and its prediction, which `load` verifies."""

    fractions: Mapping[str, float]
    inputs: Mapping[str, float | str]
    value: float


class Prediction(NamedTuple):
    """Predictions in the unit of the target's column. `lower` and `upper` bound a 90% interval."""

    predicted: FloatArray
    lower: FloatArray
    upper: FloatArray
    in_domain: BoolArray


class Equation(Scope):
    formula: str
    target: Target
    basis: Basis = "mol"  # of the training data; the formula always takes mole fractions
    basis_in_headers: bool = False
    other_columns: tuple[str, ...] = ()  # headers of the training data that exported code ignores
    molar_masses: Mapping[str, float] = {}  # in g/mol, for compositions in wt%
    domain: Domain
    interval: Interval
    record: Record
    correlations: tuple[tuple[str, str, float], ...] = ()  # among calibrated values, such as G:Rb2O
    checks: tuple[ReferencePrediction, ...] = ()

    @property
    def expression(self) -> Expr:
        return self.parse_formula(self.formula)

    @model_validator(mode="after")
    def _validate_references(self) -> Self:
        features = list(self.features)
        for index, name in enumerate(features):
            if not set(self.get_definition(name).get_names(LeafType.FEATURE)) <= set(features[:index]):
                raise ValueError(f"the feature '{name}' uses a feature that is not defined before it")
        categories = {column.name for column in self.inputs if column.categorical}
        self._validate_leaves(self.expression, "the formula", categories)
        for constraint in self.domain.constraints:
            self._validate_constraint(constraint, categories)
        numeric_inputs = {column.name for column in self.inputs} - categories
        if set(self.domain.columns) != numeric_inputs or not categories <= set(self.domain.levels):
            raise ValueError("the domain does not match the inputs")
        if any(column.scale <= 0 for column in (self.target, *self.inputs)):
            raise ValueError("a unit's scale is not positive")
        return self

    def _validate_leaves(self, expr: Expr, label: str, categories: set[str]) -> None:
        try:
            self.restrict_to(expr)
        except KeyError as error:
            raise ValueError(f"{label} uses {error}, which is not defined") from None
        for leaf in self.collect_leaves(expr):
            if leaf.op in TABLE_LEAVES and self.tables[leaf.name].column != leaf.column:
                raise ValueError(f"the table '{leaf.name}' is used with the wrong keys")
            if leaf.op == LeafType.LEVEL and leaf.column not in categories:
                raise ValueError(f"'{leaf.column}' is not a category input")

    def _validate_constraint(self, constraint: Constraint, categories: set[str]) -> None:
        try:
            expr = self.parse_formula(constraint.formula)
        except SymglassError as error:
            raise ValueError(f"a constraint of the domain is invalid: {str(error).rstrip('.')}") from None
        self._validate_leaves(expr, "a constraint of the domain", categories)
        leaves = self.collect_leaves(self.expression)
        for leaf in expr.get_leaves(LeafType.FRACTION):
            if leaf.name not in self.domain.components and leaf not in leaves:
                raise ValueError(f"a constraint of the domain uses '{leaf.name}', which is not a component")
        limits = [limit for limit in (constraint.low, constraint.high) if limit is not None]
        if not limits or limits != sorted(limits) or constraint.slope < 0:
            raise ValueError("a constraint of the domain needs a limit, low <= high and slope >= 0")

    def with_constraints(self, constraints: Iterable[Constraint]) -> Self:
        return self.model_copy(update={"domain": self.domain.model_copy(update={"constraints": tuple(constraints)})})

    @property
    def node_count(self) -> int:
        """The number of nodes in the formula, with its features written out."""
        return self.count_nodes(self.expression)

    @property
    def coefficients(self) -> list[Value]:
        """The fitted, calibrated and undetermined constants and table entries."""
        entries = (entry for table in self.tables.values() for entry in table.entries.values())
        return [value for value in (*self.constants.values(), *entries) if value.is_coefficient]

    @property
    def coefficient_count(self) -> int:
        return len(self.coefficients)

    @property
    def significant_count(self) -> int:
        """The number of coefficients whose magnitude is at least twice their standard error."""
        return sum(value.is_significant for value in self.coefficients)

    @property
    def borrowed(self) -> int:
        """The number of coefficients that were fitted to other data, such as those of the N4 and density equations."""
        return self.count_borrowed(self.expression, self.domain.components)

    @property
    def number_count(self) -> int:
        """The number of values that a reader must copy: the coefficients, including those inside features."""
        return self.coefficient_count + self.borrowed

    @property
    def size(self) -> int:
        return self.number_count

    @property
    def excluded_components(self) -> frozenset[str]:
        """The components whose terms the features omit."""
        return frozenset(name for feature in self.features.values() for name in feature.excluded_components)

    @property
    def components(self) -> tuple[str, ...]:
        """The supported components. Descriptors also cover components that are not in the training data."""
        tables = [table.entries for table in self.tables.values() if not table.column]
        names = dict.fromkeys([*self.domain.components, *(tables[0] if tables else ())])
        supported_names = set(names).intersection(*tables) - self.excluded_components
        return tuple(filter(supported_names.__contains__, names))

    def predict_values(self, glasses: Glasses) -> FloatArray:
        """Evaluate the formula for `glasses`. The value is NaN for a glass that contains an unsupported component."""
        values = self.evaluate(self.expression, glasses)
        values[self.find_unsupported_rows(glasses)] = np.nan
        return values

    def find_unsupported_rows(self, glasses: Glasses) -> BoolArray:
        """Return the mask of the `glasses` with an unsupported component, or without a required composition."""
        components = self.components
        mask = glasses.fractions[:, [name not in components for name in glasses.components]].any(axis=1)
        return mask | ~(glasses.fractions.sum(axis=1) > 0) if self.domain.components else mask

    def evaluate_constraint(self, constraint: Constraint, glasses: Glasses) -> FloatArray:
        return self.evaluate(self.parse_formula(constraint.formula), glasses)

    def predict(self, glasses: Glasses) -> Prediction:
        """Predict the target for `glasses`. To predict from a file or a data frame, use `symglass.predict`."""
        values = self.predict_values(glasses)
        values[~np.isfinite(self.target.from_formula_unit(values))] = np.nan
        half_width = self.interval.half_width * (1 + self.domain.compute_distance(glasses)) ** self.interval.growth
        domain_mask = self.domain.contains(glasses) & ~np.isnan(values)
        for constraint in self.domain.constraints:
            violation = constraint.compute_violation(self.evaluate_constraint(constraint, glasses))
            half_width, domain_mask = half_width + constraint.slope * violation, domain_mask & (violation == 0)
        center, lower, upper = (self.target.from_formula_unit(values + sign * half_width) for sign in (0, -1, 1))
        return Prediction(center, lower, upper, domain_mask)

    def find_domain_violations(self, glasses: Glasses) -> dict[str, BoolArray]:
        """Return a description of each violated condition of the domain, with the mask of the rows that violate it."""
        return find_violations(self, glasses)

    def __str__(self) -> str:
        return describe_equation(self)

    def __repr__(self) -> str:
        return f"<Equation {self.target.name} = {self.formula}>"

    def _repr_latex_(self) -> str:
        return f"$${typeset_latex(self.target, self.expression, self)}$$"
