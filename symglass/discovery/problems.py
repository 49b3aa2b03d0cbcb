"""Converting `SearchOptions` to the problems that an engine receives."""

from dataclasses import replace

import numpy as np

from symglass.chemistry.features import FEATURES
from symglass.core.arrays import IntArray
from symglass.core.errors import OptionError, SymglassError
from symglass.core.options import check_choice
from symglass.core.text import format_list
from symglass.data.curation import filter_rows
from symglass.data.dataset import Dataset
from symglass.data.preparation import check_dataset
from symglass.data.splits import get_group_ids
from symglass.discovery.formula_binding import parse_model
from symglass.discovery.library import find_missing_entries
from symglass.discovery.options import DEFAULT_MAX_NODES, MAX_COEFFICIENTS, SearchOptions
from symglass.discovery.search_leaves import resolve_required_leaves, select_search_leaves
from symglass.equation.scope import Scope
from symglass.equation.values import Target
from symglass.expression.tree import Expr, LeafType
from symglass.kernels.least_squares import SolverOptions
from symglass.regression.complexity import estimate_effective_sample_size
from symglass.regression.design_matrix import DesignMatrixBuilder
from symglass.regression.model import Model
from symglass.regression.policy import resolve_search_policy
from symglass.regression.prior import compute_shrinkage
from symglass.search.protocol import ARITHMETIC_OPERATORS, TRIGONOMETRIC_OPERATORS, Problem, resolve_operators

MIN_SEARCH_ROWS = 6
# The budget of each fold of a physical search, which has no forward selection. Other searches' folds share theirs.
PHYSICAL_EFFORT_FRACTION = 0.4


def _drop_rows_without_descriptors(dataset: Dataset, scope: Scope, required_leaves: list[Expr]) -> Dataset:
    """Drop the glasses that contain a component for which a required descriptor has no value."""
    for leaf in required_leaves:
        for table, components in find_missing_entries(scope, leaf, dataset).items():
            affected_mask = np.any([dataset.glasses.get_fraction(name) > 0 for name in components], axis=0)
            reason = f"containing {format_list(components)}, for which {table} has no value"
            dataset = filter_rows(dataset, ~affected_mask, reason)
            dataset = replace(dataset, glasses=dataset.glasses.drop_absent_components())
    return check_dataset(dataset, MIN_SEARCH_ROWS)


def _drop_oversized_leaves(
    leaves: list[Expr], required_leaves: list[Expr], scope: Scope, dataset: Dataset, max_numbers: int
) -> list[Expr]:
    """Drop the features whose own numbers leave no coefficient within `max_numbers`."""
    counts = {leaf: scope.count_borrowed(leaf, dataset.glasses.components) for leaf in (*leaves, *required_leaves)}
    for leaf in required_leaves:
        if counts[leaf] >= max_numbers:
            raise OptionError(
                f"`max_coefficients` must exceed the {counts[leaf]} numbers inside {leaf.name}; got {max_numbers}."
            )
    return [leaf for leaf in leaves if counts[leaf] < max_numbers]


def build_search_space(
    dataset: Dataset, scope: Scope, options: SearchOptions
) -> tuple[DesignMatrixBuilder, tuple[Model, ...]]:
    """Return a builder for the leaves that formulas may use, and the model of `options.formula` if there is one."""
    required_leaves, is_physical = resolve_required_leaves(scope, options.require), options.features == "physical"
    dataset = _drop_rows_without_descriptors(dataset, scope, required_leaves)
    policy, initial_models = resolve_search_policy(dataset), []
    leaves, notes = select_search_leaves(scope, dataset, is_physical, required_leaves)
    if options.max_coefficients:
        leaves = _drop_oversized_leaves(leaves, required_leaves, scope, dataset, options.max_coefficients)
    weightings = [Expr(LeafType.AVG)] * (len(dataset.glasses.components) > 1 and not is_physical)
    weightings += [Expr(LeafType.LEVEL, column=name) for name in dataset.glasses.categories]
    if options.formula:
        model, unit_solution = parse_model(options.formula, dataset, scope, {})
        scope, initial_models = scope.with_constants(unit_solution.added_constants), [model]
        formula_builder = DesignMatrixBuilder.from_models(dataset, scope, policy, initial_models)
        leaves, weightings = leaves + formula_builder.columns, weightings + formula_builder.weightings[1:]
    if not leaves and not weightings:
        raise SymglassError(f"No input of {dataset.name} varies, so none can explain {dataset.target.name}.")
    if is_physical:
        # A group feature names its members, so it does not extend to other components.
        names = {*FEATURES, *(leaf.name for leaf in leaves)}
        scope = scope.model_copy(update={"features": {n: f for n, f in scope.features.items() if n in names}})
    return DesignMatrixBuilder(dataset.with_notes(*notes), scope, policy, leaves, weightings), tuple(initial_models)


def get_target_bounds(options: SearchOptions, target: Target) -> tuple[float, float]:
    """Return `lowest` and `highest` converted to `target.formula_unit`."""
    with np.errstate(all="ignore"):
        lower, upper = (
            default if bound is None else float(target.to_formula_unit(np.array([bound]))[0])
            for bound, default in ((options.lowest, -np.inf), (options.highest, np.inf))
        )
    if not lower < upper:
        raise OptionError(
            f"Expected `lowest` < `highest`, both valid for {target.name}; got {options.lowest} and {options.highest}."
        )
    return lower, upper


def _resolve_trends(dataset: Dataset, options: SearchOptions) -> tuple[tuple[str, int], ...]:
    trends = dict.fromkeys(options.increasing, 1) | dict.fromkeys(options.decreasing, -1)
    for name in trends:
        check_choice("component or numeric input named", name, [*dataset.glasses.components, *dataset.glasses.columns])
    if len(trends) < len(options.increasing + options.decreasing):
        raise OptionError("An input is named twice in `increasing` and `decreasing`.")
    return tuple(trends.items())


def build_problems(
    builder: DesignMatrixBuilder, initial_models: tuple[Model, ...], train_sets: list[IntArray], options: SearchOptions
) -> list[Problem]:
    dataset, policy, table_width = builder.dataset, builder.policy, max(map(len, builder.keys.values()))
    default_operators = ARITHMETIC_OPERATORS + (() if dataset.glasses.components else TRIGONOMETRIC_OPERATORS)
    is_physical = options.features == "physical"
    effort = options.effort * (PHYSICAL_EFFORT_FRACTION if is_physical else 1 / np.sqrt(len(train_sets)))
    # Another engine is chosen for its own formulas, and a physical or dimensionless formula has other constraints.
    is_constrained = is_physical or bool(options.require) or options.dimensionless
    enumerate_short_forms = options.engine == "native" and len(dataset.glasses.components) > 1 and not is_constrained

    def build_problem(indices: IntArray) -> Problem:
        shrinkage = compute_shrinkage(dataset, indices, table_width, policy)
        sample_size = estimate_effective_sample_size(get_group_ids(dataset.take_rows(indices)))
        # Allow one coefficient per three rows, or one per row above 300, or one table if the rows can determine it.
        coefficient_limit = max(len(indices) // 3, len(indices) - 300, min(table_width + 2, len(indices) - 2))
        return Problem(
            builder=builder,
            train_indices=indices,
            solver_options=SolverOptions(
                is_robust=True, shrinkage=shrinkage, reject_poles=True, huber_scale_factor=policy.huber_scale_factor
            ),
            # A physical formula has no fitted table that could absorb a laboratory's bias, so every row counts.
            effective_sample_size=len(indices) if is_physical else sample_size * policy.sample_size_factor,
            # The cost of validating one model grows with the row count and the table width.
            finalist_count=int(np.clip(3e4 / np.sqrt(len(indices)) / table_width**0.7, 8, 32)),
            operators=resolve_operators(options.operators) if options.operators else default_operators,
            max_nodes=options.max_nodes or DEFAULT_MAX_NODES,
            enumerate_short_forms=enumerate_short_forms,
            max_short_nodes=options.max_nodes,
            max_coefficients=options.max_coefficients or int(np.clip(coefficient_limit, 2, MAX_COEFFICIENTS)),
            max_numbers=options.max_coefficients,
            seed=options.seed,
            effort=np.inf if options.time else effort,
            required_leaves=tuple(
                tuple(leaf for leaf in builder.columns if leaf.name == name) for name in options.require
            ),
            # Leaving out components detects a spurious descriptor. With a required one, no other is available.
            validate_by_component=is_physical and not options.require,
            dimensionless=options.dimensionless,
            trends=_resolve_trends(dataset, options),
            settings=options.settings,
            initial_models=initial_models,
        )

    return list(map(build_problem, train_sets))
