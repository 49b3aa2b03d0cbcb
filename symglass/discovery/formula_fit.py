"""Fitting a user's formula by least squares."""

import numpy as np

from symglass.core.arrays import FloatArray
from symglass.core.context import RunContext
from symglass.core.errors import OptionError
from symglass.core.executor import open_executor
from symglass.core.text import format_count
from symglass.data.dataset import Dataset
from symglass.data.raw_table import format_rows
from symglass.data.splits import Split, make_scoring_splits
from symglass.discovery.formula_binding import parse_model
from symglass.discovery.formula_bounds import attach_bounds
from symglass.discovery.options import FitOptions
from symglass.discovery.result import Result
from symglass.equation.scope import Scope
from symglass.expression.notation import format_number
from symglass.kernels.constraints import is_finite_on_domain
from symglass.kernels.least_squares import LEAST_SQUARES
from symglass.regression.design_matrix import DesignMatrixBuilder
from symglass.regression.diagnostics import collect_fit_warnings, describe_unscored_rows
from symglass.regression.equation_builder import RunMetadata, build_equation
from symglass.regression.fitting import fit_multistart, predict_held_out
from symglass.regression.model import Model
from symglass.regression.policy import DEFAULT_POLICY

MIN_FIT_ROWS = 3


def _build_settings(options: FitOptions) -> dict[str, str]:
    bounds = ",".join(f"{name}={':'.join(map(format_number, limits))}" for name, limits in options.bounds.items())
    return ({"robust": "True"} if options.robust else {}) | ({"bounds": bounds} if bounds else {})


def _describe_method(options: FitOptions) -> tuple[str, ...]:
    method = "robust least squares" if options.robust else "least squares"
    sentence = f"The form was specified in advance, and its values were fitted by {method} from multiple starts."
    limits = [
        f"{name} was constrained to at {extremum} {format_number(limit)}"
        for name, interval in options.bounds.items()
        for extremum, limit in zip(("least", "most"), interval)
        if np.isfinite(limit)
    ]
    return (sentence, f"In the fit, {'; '.join(limits)}.") if limits else (sentence,)


def fit_formula(formula: str, dataset: Dataset, scope: Scope, options: FitOptions, context: RunContext) -> Result:
    context.report_notes(dataset.notes)
    initial_model, unit_solution = parse_model(formula, dataset, scope, options.start)
    initial_model = attach_bounds(initial_model, dataset.glasses, options.bounds)
    extended_scope = scope.with_constants(unit_solution.added_constants)
    builder = DesignMatrixBuilder.from_models(dataset, extended_scope, DEFAULT_POLICY, [initial_model])
    solver_options = LEAST_SQUARES._replace(is_robust=options.robust)
    splits, description = make_scoring_splits(dataset, False)

    def fit_split(split: Split) -> tuple[Model, FloatArray]:
        context.raise_if_cancelled()
        model = fit_multistart(initial_model, builder, split.train, solver_options, options.seed)[0]
        return model, predict_held_out(model, builder, *split)

    context.monitor.progress("Fitting (if it is the first run, compiling takes about 10 s)")
    all_indices, held_out = np.arange(len(dataset)), np.full(len(dataset), np.nan)
    with open_executor(options.threads) as executor:
        (model, fitted_values), *fold_fits = executor.map(fit_split, [Split(all_indices, all_indices), *splits])
        if (undefined_mask := np.isnan(fitted_values)).any():
            raise OptionError(
                f"The formula is undefined in {format_rows(dataset.row_numbers[undefined_mask])}, from every start. "
                "Check for a division by zero, or a root or logarithm of a negative number, or set `start`."
            )
        for split, (_, predictions) in zip(splits, fold_fits):
            held_out[split.test] = predictions
        settings = _build_settings(options)
        metadata = RunMetadata(dataset, scope, builder.policy, "typed", options.seed, description, settings)
        equation = build_equation(model, unit_solution, solver_options, metadata, held_out, held_out)
    record = equation.record.model_copy(update={"methods": _describe_method(options)})
    equation = equation.model_copy(update={"record": record})
    notes = [*describe_unscored_rows(held_out, splits), *collect_fit_warnings(equation, dataset)]
    if len(model.theta) >= len(dataset):
        notes.append(f"{format_count(len(dataset), 'row')} cannot determine {format_count(len(model.theta), 'value')}.")
    if not is_finite_on_domain(*builder.compile_model(model)[:2], builder.build_matrix()):
        notes.append("The formula may have a pole, or be undefined, between the data and within their ranges.")
    held_out = dataset.target.from_formula_unit(held_out)
    return Result(equation, equation, equation, (equation,), (np.nan,), dataset, held_out, tuple(notes))
