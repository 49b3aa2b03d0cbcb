"""Building an `Equation` from a model: standard errors, rounding, bounds, domain and record."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from symglass.chemistry.descriptors import known_tables
from symglass.core.arrays import FloatArray
from symglass.core.errors import SymglassError
from symglass.core.version import __version__
from symglass.data.dataset import Dataset
from symglass.equation.dimensions import UnitSolution
from symglass.equation.domain import Domain, Interval
from symglass.equation.glasses import Glasses
from symglass.equation.model import Equation, ReferencePrediction
from symglass.equation.poles import update_pole_constraints
from symglass.equation.record import Record, Stability
from symglass.equation.scope import Scope
from symglass.equation.subspace import add_subspace_constraints
from symglass.equation.values import CoefficientTable, Constant, Status, Value
from symglass.expression.notation import format_formula
from symglass.expression.tree import Expr, LeafType, generate_unique_names, make_constant, make_operation
from symglass.kernels.least_squares import SolverOptions
from symglass.regression.design_matrix import DesignMatrixBuilder
from symglass.regression.digits import round_error, round_significant
from symglass.regression.final_fit import refit_on_all_rows, round_model
from symglass.regression.metrics import compute_error_metrics
from symglass.regression.model import Model, get_table_keys
from symglass.regression.policy import SearchPolicy
from symglass.regression.probes import satisfies_trends
from symglass.regression.pseudo_labels import PseudoLabeledData
from symglass.regression.standard_errors import estimate_projection_uncertainty, estimate_uncertainty

REFERENCE_BLEND_COUNT = 3


@dataclass(frozen=True)
class RunMetadata:
    """The inputs that all equations of one run share."""

    dataset: Dataset
    scope: Scope
    policy: SearchPolicy
    engine: str
    seed: int
    split: str
    settings: Mapping[str, str]
    bounds: tuple[float, float] = (-np.inf, np.inf)  # declared for the target, in the formula's unit
    trends: tuple[tuple[str, int], ...] = ()  # as in `Problem`
    methods: tuple[str, ...] = ()
    stability: Stability | None = None

    def build_record(self, test_predictions: FloatArray, fitted_values: FloatArray) -> Record:
        dataset, target = self.dataset, self.dataset.target
        return Record(
            data=dataset.name,
            fingerprint=dataset.compute_fingerprint(),
            engine=self.engine,
            seed=self.seed,
            version=__version__,
            split=self.split,
            held_out=compute_error_metrics(dataset.measured_values, target.from_formula_unit(test_predictions)),
            training=compute_error_metrics(dataset.measured_values, target.from_formula_unit(fitted_values)),
            settings=self.settings,
            credit=dataset.provenance.credit,
            methods=self.methods,
            stability=self.stability,
        )


def build_fitted_scope(
    model: Model,
    units: Mapping[str, str],
    builder: DesignMatrixBuilder,
    options: SolverOptions,
    labels: PseudoLabeledData | None = None,
) -> Scope:
    """Return the scope of `model`, with each parameter's rounded value, standard error, status and unit."""
    matrix = builder.build_matrix(by_publication=options.shrinkage > 0)
    # A value at its bound has no standard error, and the other errors take it as fixed.
    bound_mask = model.active_bound_mask
    model = model.with_free_mask(model.free_mask & ~bound_mask)
    if labels and labels.covariances:
        uncertainty = estimate_projection_uncertainty(model, builder, labels)
    else:
        uncertainty = estimate_uncertainty(model, builder, matrix, options)
    model = round_model(model, builder, matrix, options, uncertainty)
    statuses: list[Status] = [
        "bound" if is_bound else "convention" if not is_free else "undetermined" if is_undetermined else "fitted"
        for is_bound, is_free, is_undetermined in zip(bound_mask, model.free_mask, uncertainty.undetermined_mask)
    ]
    values = (
        Value(value=value, error=round_error(error, value) if np.isfinite(error) else None, status=status)
        for value, error, status in zip(model.theta, uncertainty.standard_errors, statuses)
    )
    leaves = {leaf.name: leaf for leaf in model.fitted_leaves}
    constants, tables = dict(builder.scope.constants), dict(builder.scope.tables)
    for name in model.values:
        entries = {key: next(values) for key in get_table_keys(leaves[name], builder.dataset.glasses)}
        if leaves[name].op == LeafType.CONSTANT:
            constants[name] = Constant(**entries[""].model_dump(), unit=units[name])
        else:
            tables[name] = CoefficientTable(unit=units[name], column=leaves[name].column, entries=entries)
    return builder.scope.model_copy(update={"constants": constants, "tables": tables}).restrict_to(model.expr)


def _apply_bounds(expr: Expr, scope: Scope, metadata: RunMetadata) -> tuple[Expr, Scope]:
    """Clamp `expr` to `metadata.bounds`, so that the bounds apply to any glass and in every export."""
    used_names = {*scope.constants, *(column.name for column in metadata.dataset.inputs)}
    for op, prefix, value in zip(("max", "min"), ("lowest", "highest"), metadata.bounds):
        if np.isfinite(value):
            name = next(generate_unique_names(prefix, used_names)) if prefix in used_names else prefix
            bound = Constant(value=value, unit=metadata.dataset.target.formula_unit, source="declared by the user")
            expr, scope = make_operation(op, expr, make_constant(name)), scope.with_constants({name: bound})
    return expr, scope


def add_reference_predictions(equation: Equation, glasses: Glasses) -> Equation:
    """Store predictions for blends of all `glasses`, which depend on every table entry and disclose no row."""
    rng, domain, records = np.random.default_rng(0), equation.domain, []
    weights = rng.dirichlet(np.ones(len(glasses)), REFERENCE_BLEND_COUNT)
    for index in range(max([REFERENCE_BLEND_COUNT, *map(len, domain.levels.values())])):
        row_weights = weights[index % REFERENCE_BLEND_COUNT]
        fractions = {
            name: round_significant(x, 6) for name, x in zip(glasses.components, row_weights @ glasses.fractions)
        }
        columns = {name: round_significant(row_weights @ glasses.columns[name], 6) for name in domain.columns}
        categories = {name: list(levels)[index % len(levels)] for name, levels in domain.levels.items()}
        records.append((fractions, columns | categories))
    references = tuple(
        ReferencePrediction(fractions=fractions, inputs=inputs, value=value)
        for (fractions, inputs), value in zip(records, equation.predict(Glasses.from_records(records)).predicted)
        if np.isfinite(value)
    )
    if not references:
        raise SymglassError("The fitted formula is undefined near the mean of its inputs, so it cannot be saved.")
    return equation.model_copy(update={"checks": references})


def compute_domain(glasses: Glasses, scope: Scope) -> Domain:
    input_names = {column.name for column in scope.inputs}
    columns = {name: values for name, values in glasses.columns.items() if name in input_names}
    categories = {name: labels for name, labels in glasses.categories.items() if name in input_names}
    return Domain.from_glasses(replace(glasses, columns=columns, categories=categories))


def build_equation(
    model: Model,
    unit_solution: UnitSolution,
    options: SolverOptions,
    metadata: RunMetadata,
    test_predictions: FloatArray,
    interval_predictions: FloatArray,
    pseudo_labels: PseudoLabeledData | None = None,
) -> Equation:
    """Refit `model` to all rows, round it and return its equation.

    `test_predictions` score it, and `interval_predictions` calibrate its interval. NaN marks an unused row.
    """
    dataset, scope = metadata.dataset, metadata.scope.with_constants(unit_solution.added_constants)
    builder = DesignMatrixBuilder.from_models(dataset, scope, metadata.policy, [model])
    final_model = refit_on_all_rows(model, builder, options, pseudo_labels)
    if metadata.trends and not satisfies_trends(final_model, builder, dict(metadata.trends)):
        # Revert to the validated parameters, which satisfy the trends.
        final_model = model.with_free_mask(final_model.free_mask)
    scope = build_fitted_scope(final_model, unit_solution.units, builder, options, pseudo_labels)
    return assemble_equation(model.expr, scope, metadata, test_predictions, interval_predictions)


def assemble_equation(
    expr: Expr, scope: Scope, metadata: RunMetadata, test_predictions: FloatArray, interval_predictions: FloatArray
) -> Equation:
    """Return the equation of `expr` with the final values in `scope`. The predictions are as in `build_equation`."""
    dataset, (expr, scope) = metadata.dataset, _apply_bounds(expr, scope, metadata)
    fitted_values, domain = scope.evaluate(expr, dataset.glasses), compute_domain(dataset.glasses, scope)
    residuals = dataset.y - (interval_predictions if np.isfinite(interval_predictions).any() else fitted_values)
    finite_mask = np.isfinite(residuals)
    equation = Equation(
        **dict(scope),
        formula=format_formula(expr),
        target=dataset.target,
        basis=dataset.basis,
        basis_in_headers=dataset.has_basis_in_headers,
        other_columns=dataset.other_columns,
        domain=domain,
        interval=Interval.from_errors(residuals[finite_mask], domain.compute_distance(dataset.glasses)[finite_mask]),
        record=metadata.build_record(test_predictions, fitted_values),
    )
    mass_entries = known_tables(equation.components)["M"].entries
    molar_masses = {name: mass_entries[name].value for name in equation.components}
    equation = equation.model_copy(update={"molar_masses": molar_masses})
    equation = add_subspace_constraints(equation, dataset.glasses, dataset.y)
    equation = update_pole_constraints(equation, dataset.glasses, is_complete=True)
    return add_reference_predictions(equation, dataset.glasses)
