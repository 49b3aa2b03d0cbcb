"""Calibration: estimating missing values of an equation from new glasses."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from symglass.analysis.calibration_dataset import drop_unsupported_rows, read_calibration_dataset
from symglass.analysis.component_terms import add_component_terms
from symglass.analysis.editing import replace_values
from symglass.analysis.estimation import Estimate, estimate_unknowns
from symglass.analysis.options import CalibrationOptions
from symglass.analysis.unknowns import describe_order, resolve_bounds, resolve_expected_orders, resolve_unknowns
from symglass.chemistry.specialization import generalize_features
from symglass.core.arrays import FloatArray
from symglass.core.context import RunContext
from symglass.core.errors import SymglassError
from symglass.core.executor import open_executor
from symglass.core.text import format_count, format_list
from symglass.data.dataset import Dataset
from symglass.data.importers.sources import DataSource
from symglass.data.options import DataOptions
from symglass.equation.model import Equation
from symglass.equation.poles import update_pole_constraints
from symglass.equation.subspace import widen_subspace
from symglass.equation.summary import align_columns, format_significant, format_with_error
from symglass.equation.values import Value
from symglass.regression.digits import round_error, round_significant
from symglass.regression.equation_builder import compute_domain
from symglass.regression.metrics import compute_error_metrics

EFFECTIVE_VALUE_NOTE = (
    "A calibrated value is an effective parameter of this equation, and its interval omits the spread between forms, "
    "which is usually larger. To quote a descriptor's value, run symglass estimate, which averages over the forms."
)


@dataclass(frozen=True, repr=False)
class Calibration:
    equation: Equation  # with the calibrated values, and a domain that includes the new glasses
    original_equation: Equation
    estimates: tuple[Estimate, ...]
    orders: tuple[str, ...]  # for each expected order, a sentence that states whether it holds
    data: Dataset

    def table(self) -> pd.DataFrame:
        """Return one row per unknown, with its standard error, 90% interval, unit and original value."""
        rows = {}
        for estimate in self.estimates:
            unknown = estimate.unknown
            value, original_value = map(unknown.get_value, (self.equation, self.original_equation))
            rows[str(unknown)] = {
                "value": value.value if value else np.nan,
                "error": estimate.error,
                "lower": estimate.interval[0],
                "upper": estimate.interval[1],
                "unit": (self.equation.tables if unknown.key else self.equation.constants)[unknown.name].unit,
                "before": original_value.value if original_value else np.nan,
                "caveat": estimate.caveat,
            }
        return pd.DataFrame.from_dict(rows, orient="index")

    def __repr__(self) -> str:
        table, rows = self.table(), [["unknown", "value", "90% interval", "unit", "before"]]
        for estimate, row in zip(self.estimates, table.itertuples()):
            value = estimate.unknown.get_value(self.equation)
            interval = " to ".join(map(format_significant, estimate.interval)) if np.isfinite(row.lower) else "unknown"
            value_text = format_with_error(value) if value else "missing"
            original_text = format_significant(row.before) if np.isfinite(row.before) else "missing"
            rows.append([row.Index, value_text, interval, row.unit, original_text])
        notes = [f"The data cannot determine {row.Index}: {row.caveat}." for row in table.itertuples() if row.caveat]
        notes += [
            f"The estimate of {estimate.unknown} is negative, which is unphysical: this equation does not extrapolate "
            f"to {estimate.unknown.key}. Do not quote it."
            for estimate in self.estimates
            if _is_unphysical(self.original_equation, estimate)
        ]
        notes += [*self.orders, self.equation.record.amendments[-1], EFFECTIVE_VALUE_NOTE]
        return "\n".join([*align_columns(rows), "", *notes])


def _is_unphysical(equation: Equation, estimate: Estimate) -> bool:
    """Return whether `estimate` is a negative entry of a table whose tabulated values are all non-negative."""
    entries = equation.tables[estimate.unknown.name].entries.values() if estimate.unknown.key else ()
    return min((entry.value for entry in entries if entry.status == "known"), default=-np.inf) >= 0 > estimate.value


def calibrate_equation(
    equation: Equation,
    data: DataSource,
    target: str | None,
    data_options: DataOptions,
    options: CalibrationOptions,
    context: RunContext,
) -> Calibration:
    if options.unknown:
        # SciGlass's default curation drops rare components, which the named unknowns often are.
        defaults = {"min_glasses": 1, "min_spread": 0.0} | data_options.model_dump(
            include={"min_glasses", "min_spread"}, exclude_none=True
        )
        data_options = data_options.model_copy(update=defaults)
    dataset = read_calibration_dataset(equation, data, target, data_options)
    equation, names = add_component_terms(equation, dataset.glasses, options.unknown)
    unknowns = resolve_unknowns(equation, dataset.glasses, names)
    dataset = drop_unsupported_rows(generalize_features(equation, dataset.glasses), dataset, unknowns)
    equation = generalize_features(equation, dataset.glasses)
    context.report_notes(dataset.notes)
    bounds = resolve_bounds(equation, options.bounds, unknowns)
    orders = resolve_expected_orders(equation, options.order, unknowns)
    context.raise_if_cancelled()
    with open_executor(1):
        estimates, correlation = estimate_unknowns(equation, dataset, unknowns, bounds, options.seed)
    context.raise_if_cancelled()
    calibrated_equation = _apply_estimates(equation, dataset, estimates, correlation)
    # An order that includes an undetermined or unphysical value is meaningless.
    invalid_ids = {estimate.unknown for estimate in estimates if estimate.caveat or _is_unphysical(equation, estimate)}
    orders = [order for order in orders if len(order) > 1 and invalid_ids.isdisjoint(order)]
    order_descriptions = tuple(describe_order(calibrated_equation, order) for order in orders)
    return Calibration(calibrated_equation, equation, tuple(estimates), order_descriptions, dataset)


def _apply_estimates(
    equation: Equation, dataset: Dataset, estimates: list[Estimate], correlation: FloatArray
) -> Equation:
    """Return `equation` with `estimates` and a domain that includes `dataset`. Ignore an estimate that no row uses."""
    source = f"calibrated on {dataset.name}"
    used_estimates = [estimate for estimate in estimates if not _is_unused(estimate, dataset)]
    values = {estimate.unknown: _round_estimate(estimate, source) for estimate in used_estimates}
    if not values:
        names = format_list(estimate.unknown for estimate in estimates)
        raise SymglassError(f"The data cannot determine {names}: no row depends on it.")
    predictions = replace_values(equation, values, "").predict(dataset.glasses).predicted
    amendment = f"Calibrated {format_list(values)} on {format_count(len(dataset), 'row')} of {dataset.name}"
    if metrics := compute_error_metrics(dataset.measured_values, predictions):
        amendment += f"; RMSE {metrics.rmse:.3g} {equation.target.error_unit} on those rows".replace("  ", " ")
    equation = replace_values(equation, values, f"{amendment}.")
    correlations = tuple(
        (str(a.unknown), str(b.unknown), round(float(correlation[i, j]), 6))
        for (i, a), (j, b) in combinations(enumerate(estimates), 2)
        if np.isfinite(a.error + b.error) and abs(correlation[i, j]) > 0.001
    )
    domain = equation.domain.merge_domain(compute_domain(dataset.glasses, equation))
    new_equation = equation.model_copy(update={"domain": domain, "correlations": equation.correlations + correlations})
    return update_pole_constraints(widen_subspace(new_equation, equation, dataset.glasses, dataset.y), dataset.glasses)


def _is_unused(estimate: Estimate, dataset: Dataset) -> bool:
    """Return whether the profile of `estimate` is constant and its component or level is absent from `dataset`."""
    keys = set(dataset.glasses.components).union(*dataset.glasses.categories.values())
    is_constant = np.isnan(estimate.error) and np.ptp(estimate.rmse) <= 1e-12 * estimate.rmse.max()
    return bool(is_constant) and estimate.unknown.key not in keys


def _round_estimate(estimate: Estimate, source: str) -> Value:
    value, error = estimate.value, estimate.error
    if not np.isfinite(error) or (estimate.caveat and error > abs(value)):
        return Value(value=round_significant(value, 8), status="undetermined", source=source)
    value = round_significant(value, 3 + np.log10(max(abs(value) / error, 1)) if error else 12)
    return Value(value=value, error=round_error(error, value), status="calibrated", source=source)
