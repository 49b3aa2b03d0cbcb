"""The applicability domain of an equation, and its prediction interval, which widens with distance."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Annotated

import numpy as np
from pydantic import Field

from symglass.core.arrays import BoolArray, FloatArray
from symglass.equation.glasses import Glasses
from symglass.equation.values import FrozenModel

# Allows for floating-point error at the limits of a range. It is relative to the limit of larger magnitude.
RANGE_TOLERANCE = 1e-9
# Keeps the distance finite for a component that is absent from the training data.
MIN_STANDARD_DEVIATION = 0.005
COVERAGE = 0.9


class Range(FrozenModel):
    low: float
    high: float
    mean: float
    std: Annotated[float, Field(alias="spread")]
    glass_count: Annotated[int, Field(alias="glasses")]  # the glasses that contain the component or have the column

    @staticmethod
    def from_values(values: FloatArray, glass_count: int) -> Range:
        mean, std = float(f"{values.mean():.6g}"), float(f"{values.std():.6g}")
        return Range(low=values.min(), high=values.max(), mean=mean, std=std, glass_count=glass_count)

    def find_outside_mask(self, values: FloatArray) -> BoolArray:
        low, high = self.limits
        return (values < low) | (values > high)

    def merge_range(self, other: Range) -> Range:
        """Keep `mean` and `std`, with which the interval was calibrated. An empty range derives `std` from `other`."""
        limits = {"low": min(self.low, other.low), "high": max(self.high, other.high)}
        std = self.std if self.glass_count else float(f"{np.hypot(other.mean, other.std):.6g}")
        return self.model_copy(update=limits | {"std": std, "glass_count": self.glass_count + other.glass_count})

    @property
    def limits(self) -> tuple[float, float]:
        tolerance = RANGE_TOLERANCE * max(abs(self.low), abs(self.high))
        return self.low - tolerance, self.high + tolerance


_EMPTY_RANGE = Range(low=0, high=0, mean=0, std=0, glass_count=0)


def _merge_ranges(a: Mapping[str, Range], b: Mapping[str, Range], default: Range | None) -> dict[str, Range]:
    pairs = {name: (a.get(name, default), b.get(name, default)) for name in {**a, **b}}
    return {name: left.merge_range(right) for name, (left, right) in pairs.items() if left and right}


def _build_adjacency_lists(names: tuple[str, ...], matrix: BoolArray) -> dict[str, tuple[str, ...]]:
    return {name: tuple(names[j] for j in range(i + 1, len(names)) if matrix[i, j]) for i, name in enumerate(names)}


class Constraint(FrozenModel):
    """Limits on a function of the inputs, such as a sum that is constant in the training data, or a denominator."""

    formula: str  # in the equation's scope, and over its existing inputs, constants, tables and features
    low: float | None = None
    high: float | None = None
    slope: float = 0.0  # the increase of the interval's half-width, in the formula's unit, per unit of violation
    description: str  # what a glass in the domain satisfies, in the user's units

    @property
    def is_relation(self) -> bool:
        """Whether this is a linear relation of the training data, which has two limits. A pole has one."""
        return self.low is not None and self.high is not None

    def compute_violation(self, values: FloatArray) -> FloatArray:
        """Return the distance of `values` from the limits: 0 between them, and NaN for NaN."""
        return np.abs(values - np.clip(values, self.low, self.high))


class Domain(FrozenModel):
    components: Mapping[str, Range] = {}  # in mole fractions
    # For each component, the subsequent components that occur with it in a training glass.
    co_occurrences: Annotated[Mapping[str, tuple[str, ...]], Field(alias="together")] = {}
    columns: Mapping[str, Range] = {}  # in the formula's units
    levels: Mapping[str, Mapping[str, int]] = {}  # for each category column, the glass count of each level
    constraints: tuple[Constraint, ...] = ()  # `Equation` evaluates these
    has_distinct_glasses: bool = True  # False if the counts are of rows, several of which can be one glass

    @staticmethod
    def from_glasses(glasses: Glasses) -> Domain:
        glasses = glasses.drop_absent_components()
        names, indicators = glasses.components, (glasses.fractions > 0).astype(np.float32)
        ranges = [Range.from_values(fractions, int(np.count_nonzero(fractions))) for fractions in glasses.fractions.T]
        return Domain(
            components=dict(zip(names, ranges)),
            co_occurrences=_build_adjacency_lists(names, indicators.T @ indicators > 0),
            columns={name: Range.from_values(values, len(values)) for name, values in glasses.columns.items()},
            levels={name: Counter(np.sort(values).tolist()) for name, values in glasses.categories.items()},
            has_distinct_glasses=glasses.count_compositions() == len(glasses),
        )

    def merge_domain(self, other: Domain) -> Domain:
        """Return this domain, with ranges that cover `other`. The constraints are unchanged."""
        components = _merge_ranges(self.components, other.components, _EMPTY_RANGE)
        names = tuple(components)
        co_occurrence_mask = ~(self.find_unseen_pairs(names) & other.find_unseen_pairs(names))
        return Domain(
            components=components,
            co_occurrences=_build_adjacency_lists(names, co_occurrence_mask),
            columns=_merge_ranges(self.columns, other.columns, None),
            levels={name: Counter(self.levels[name]) + Counter(other.levels.get(name, {})) for name in self.levels},
            constraints=self.constraints,
            has_distinct_glasses=self.has_distinct_glasses and other.has_distinct_glasses,
        )

    def find_unseen_pairs(self, components: tuple[str, ...]) -> BoolArray:
        """Return a square mask of the pairs of `components` that co-occur in no training glass."""
        partner_sets = [set(self.co_occurrences.get(name, ())) for name in components]
        mask = np.array([[name in partners for name in components] for partners in partner_sets], dtype=bool)
        mask = mask.reshape(len(components), len(components))
        return ~(mask | mask.T | np.eye(len(components), dtype=bool))

    def _iterate_inputs(self, glasses: Glasses) -> Iterator[tuple[FloatArray, Range, float]]:
        """Yield each input's values in `glasses`, its training range and its minimum standard deviation."""
        for name in dict.fromkeys([*self.components, *glasses.components]):
            yield glasses.get_fraction(name), self.components.get(name) or _EMPTY_RANGE, MIN_STANDARD_DEVIATION
        for name, value_range in self.columns.items():
            yield glasses.columns[name], value_range, MIN_STANDARD_DEVIATION * abs(value_range.mean) or 1e-300

    def contains(self, glasses: Glasses) -> BoolArray:
        """Test the ranges and the pairs of components. `Equation.predict` also tests the constraints."""
        in_range_mask = np.ones(len(glasses), dtype=bool)
        for values, value_range, _ in self._iterate_inputs(glasses):
            low, high = value_range.limits
            in_range_mask &= (values >= low) & (values <= high)
        # A component that co-occurs with all others needs no test.
        unseen_pairs = self.find_unseen_pairs(glasses.components)
        indices = np.flatnonzero(unseen_pairs.any(axis=0))
        presence_mask = (glasses.fractions.T > 0)[indices]
        pair_counts = unseen_pairs[np.ix_(indices, indices)].astype(np.float32) @ presence_mask.astype(np.float32)
        return in_range_mask & ~((pair_counts > 0) & presence_mask).any(axis=0)

    def compute_distance(self, glasses: Glasses) -> FloatArray:
        """Return the mean squared z-score of each glass's inputs, relative to the training data."""
        total = np.zeros(len(glasses))
        with np.errstate(over="ignore"):
            for values, value_range, min_std in self._iterate_inputs(glasses):
                total += ((values - value_range.mean) / max(value_range.std, min_std)) ** 2
        return total / self.count_distance_terms()

    def count_distance_terms(self) -> int:
        """Return the divisor of the sum of squared z-scores in `compute_distance`."""
        return max(1, len(self.components) + len(self.columns))


class Interval(FrozenModel):
    """The 90% interval is the formula's value ± half_width × (1 + distance)^growth."""

    half_width: float
    growth: float

    @staticmethod
    def from_errors(errors: FloatArray, distance: FloatArray) -> Interval:
        """Calibrate the interval on held-out `errors`, as in split conformal prediction."""
        errors, log_distance, count = np.abs(errors), np.log1p(distance), len(errors)
        covariance = np.cov(log_distance, np.log(errors + 0.1 * errors.mean() + 1e-300))[0, 1] if count > 1 else 0.0
        # The slope is poorly determined by few errors, so shrink it towards 0.3.
        growth = (count * covariance + 5 * 0.3) / (count * log_distance.var() + 5)
        growth = round(float(np.clip(growth, 0.15, 0.5)), 2)
        # This interpolates at the rank COVERAGE × (count + 1). Rounding it up would take the largest of 18 errors.
        half_width = np.quantile(errors / (1 + distance) ** growth, COVERAGE, method="weibull")
        return Interval(half_width=float(f"{half_width:.4g}"), growth=growth)
