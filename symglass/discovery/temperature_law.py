"""Discovery within a temperature law, for viscosity and other thermally activated properties."""

from dataclasses import replace

import numpy as np

from symglass.core.arrays import FloatArray
from symglass.core.context import RunContext
from symglass.core.errors import OptionError
from symglass.core.executor import open_executor
from symglass.data.conversion import convert_sigma
from symglass.data.dataset import Dataset
from symglass.data.splits import Split, make_scoring_splits
from symglass.discovery.options import SearchOptions
from symglass.discovery.problems import get_target_bounds
from symglass.discovery.result import Result
from symglass.discovery.wide_family import find_supported_rows
from symglass.equation.curves import find_temperature, has_logarithmic_values, is_thermally_activated
from symglass.equation.model import Equation
from symglass.equation.scope import Scope
from symglass.regression.diagnostics import collect_fit_warnings, describe_unscored_rows
from symglass.regression.equation_builder import RunMetadata, assemble_equation
from symglass.regression.policy import DEFAULT_POLICY
from symglass.search.laws.conversion import convert_law
from symglass.search.laws.curve_data import CurveData
from symglass.search.laws.forms import LAWS
from symglass.search.laws.search import LawFit, LawSearch

# These options describe a free search.
FREE_SEARCH_OPTIONS = (
    "engine",
    "settings",
    "features",
    "require",
    "operators",
    "formula",
    "dimensionless",
    "max_nodes",
)
WIDE_FAMILY_METHODS = (
    "The fit used measured and synthetic compositions, labeled by a flexible model of the measured rows: "
    "a Gaussian process, averaged with neural networks at the default effort.",
    "Where a descriptor has no value for a component, that of the most similar component is used.",
)
MIN_NUMBERS = 3
MIN_TEMPERATURE_COUNT = 2

FULL_EFFORT_SECONDS = 20  # a shorter `time` reduces the effort in proportion


def _find_obstacle(dataset: Dataset, options: SearchOptions) -> str:
    """Return why no law applies, as the end of a sentence, or an empty string."""
    if (temperature := find_temperature(dataset.inputs)) is None:
        return "needs one temperature with its unit among the inputs, as in 'T (K)'"
    if len(np.unique(dataset.glasses.columns[temperature.name])) < MIN_TEMPERATURE_COUNT:
        return f"needs several values of {temperature.name}"
    if not (dataset.target.log or has_logarithmic_values(dataset.target) or dataset.y.min() > 0):
        return f"needs positive values of {dataset.target.name}, or a header that marks them as logarithms"
    if (options.max_coefficients or MIN_NUMBERS) < MIN_NUMBERS:
        return f"needs `max_coefficients` of at least {MIN_NUMBERS}"
    names = [name for name in options.to_record_settings() | {"engine": ""} if name in FREE_SEARCH_OPTIONS]
    names = [name for name in names if name != "engine" or options.engine != "native"]
    names += [name for name in ("increasing", "decreasing") if set(getattr(options, name)) - {temperature.name}]
    return f"cannot be combined with `{names[0]}`" if names else ""


def uses_law(dataset: Dataset, options: SearchOptions) -> bool:
    if options.law == "none":
        return False
    obstacle = _find_obstacle(dataset, options)
    if options.law == "auto":
        return not obstacle and bool(dataset.glasses.components) and is_thermally_activated(dataset.target)
    if obstacle:
        raise OptionError(f"`law='{options.law}'` {obstacle}.")
    return True


def _take_logarithm(dataset: Dataset) -> Dataset:
    if dataset.target.log or has_logarithmic_values(dataset.target):
        return dataset
    target, y = dataset.target.model_copy(update={"log": True}), np.log10(dataset.y)
    sigma = None if dataset.sigma is None else convert_sigma(dataset.sigma, 1.0, target, y)
    note = f"The law describes log10 of {target.name}."
    return replace(dataset, target=target, y=y, sigma=sigma).with_notes(note)


def _describe_method(search: LawSearch, law_fit: LawFit) -> tuple[str, ...]:
    choice = ", which was selected among the VFT, MYEGA and Arrhenius laws by its error" * (len(search.laws) > 1)
    selection = (
        "by an L1 penalty and backward elimination, among mole fractions and means of descriptors"
        if search.data.is_wide
        else "by backward elimination and an information criterion"
    )
    return (
        f"The form is the {LAWS[law_fit.form.name].label} law{choice}.",
        f"The terms of its parameters were selected {selection}.",
        "The coefficients were fitted to all curves at once, with a pseudo-Huber loss and a ridge penalty.",
        *WIDE_FAMILY_METHODS * search.data.is_wide,
        "Standard errors allow for correlation within groups of rows, and do not account for the selection of terms.",
    )


def _predict_test_rows(data: CurveData, splits: list[Split], fits: list[LawFit]) -> FloatArray:
    predictions = np.full(len(data.dataset), np.nan)
    for split, (form, fit, _) in zip(splits, fits):
        values = data.predict_rows(form, fit.theta, split.test)
        predictions[split.test] = np.where(find_supported_rows(data.dataset.glasses, split), values, np.nan)
    return predictions


def discover_law(dataset: Dataset, scope: Scope, options: SearchOptions, context: RunContext) -> Result:
    dataset, temperature = _take_logarithm(dataset), find_temperature(dataset.inputs)
    assert temperature
    context.report_notes(dataset.notes)
    data, bounds = CurveData.from_dataset(dataset, temperature.name, scope), get_target_bounds(options, dataset.target)
    all_indices, laws = np.arange(len(dataset)), list(LAWS) if options.law == "auto" else [options.law]
    opposite_trend = options.increasing if data.create_form(laws[0], all_indices)[0].sign > 0 else options.decreasing
    if opposite_trend:
        raise OptionError(
            f"The data contradict the trend in {temperature.name} that `increasing` or `decreasing` sets."
        )
    effort = min(1.0, options.time / FULL_EFFORT_SECONDS) if options.time else options.effort
    search = LawSearch(data, laws, options.max_coefficients, effort, lambda: context.is_cancelled)
    splits, description = make_scoring_splits(dataset, True) if options.holdout else ([], "No rows were held out.")
    context.monitor.progress("Fitting temperature laws")
    with context.cancel_on_interrupt(), open_executor(options.threads) as executor:
        runs = executor.map(search.find_fits, [split.train for split in splits] + [all_indices] * (len(splits) != 1))
    context.monitor.progress("Refitting and rounding")
    settings = options.to_record_settings() | ({"interrupted": "yes"} if context.is_cancelled else {})
    metadata = RunMetadata(dataset, scope, DEFAULT_POLICY, options.engine, options.seed, description, settings, bounds)

    def build_equation(index: int) -> tuple[Equation, FloatArray]:
        predictions = np.clip(_predict_test_rows(data, splits, [fits[index] for fits in runs]), *bounds)
        law_fit = search.refit_coefficients(runs[-1][index], all_indices)
        law_metadata = replace(metadata, methods=_describe_method(search, law_fit))
        return assemble_equation(*convert_law(search, law_fit), law_metadata, predictions, predictions), predictions

    # The index is 0 for the short fit and 1 for the accurate one.
    short_count, accurate_count = (law_fit.fit.mask.sum() for law_fit in runs[-1])
    indices = [0, 1] if accurate_count > short_count else [int(options.select == "accurate")]
    equations, predictions = zip(*map(build_equation, indices))
    chosen_index = 0 if options.select == "short" else -1
    notes = ["The search was interrupted. These are the best equations that it had found."] * context.is_cancelled
    notes += describe_unscored_rows(predictions[chosen_index], splits)
    return Result(
        equation=equations[chosen_index],
        short=equations[0],
        accurate=equations[-1],
        front=equations,
        validation=(np.nan,) * len(equations),
        data=dataset,
        held_out=dataset.target.from_formula_unit(predictions[chosen_index]),
        notes=(*notes, *collect_fit_warnings(equations[chosen_index], dataset)),
    )
