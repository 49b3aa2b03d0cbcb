"""Fitting equations and baselines on identical splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from time import perf_counter

import numpy as np
import pandas as pd
from joblib import delayed
from threadpoolctl import threadpool_limits

from symglass.analysis.attributions import compute_shap_values
from symglass.comparison.baselines import BASELINES, FittedBaseline, fit_baseline
from symglass.comparison.fixed_equations import FixedEquation
from symglass.comparison.options import Tuning
from symglass.core.arrays import FloatArray
from symglass.core.context import RunContext
from symglass.core.errors import SymglassError
from symglass.core.jobs import run_jobs
from symglass.data.dataset import Dataset
from symglass.data.importers.sources import DataSource
from symglass.data.splits import Split
from symglass.discovery.options import SearchOptions
from symglass.equation.model import Equation

SHAP_ROW_COUNT = 80
SHAP_BACKGROUND_ROW_COUNT = 200
PERMUTATION_COUNT = 6  # per explained row
FAST_BASELINES = ("additive", "knn", "svm")

type FittedModel = Equation | FittedBaseline | FixedEquation


@dataclass(frozen=True)
class ModelRun:
    """The result of one model on one split."""

    name: str  # of a baseline or an engine
    model: FittedModel | None = None
    predictions: FloatArray | None = None  # for every row, in the formula's unit
    fit_seconds: float = 0.0
    shap_values: pd.DataFrame | None = None  # indexed by row
    failure: str = ""

    @property
    def label(self) -> str:
        if isinstance(self.model, FixedEquation):
            return f"{self.name.removeprefix('given-')} (not refitted)"
        return BASELINES[self.name].label if self.name in BASELINES else f"Equation ({self.name})"


@dataclass(frozen=True)
class ComparisonRunner:
    dataset: Dataset
    splits: Sequence[Split]
    options: SearchOptions
    tuning: Tuning
    tables: DataSource | None
    explained_split_count: int  # SHAP values are computed on this many leading splits
    fixed_equations: Mapping[str, FixedEquation] = field(default_factory=dict)

    def run_models(self, names: Sequence[str], context: RunContext) -> dict[str, list[ModelRun]]:
        """Return the runs by label. Each is a single-core joblib job, for comparable times and use on a cluster."""
        runs: dict[str, list[ModelRun]] = {name: [] for name in names}
        # The slowest jobs start first, so that no worker runs alone at the end.
        ordered_names = sorted(names, key=lambda name: name in FAST_BASELINES)
        jobs = [delayed(self._run_model)(name, index) for name in ordered_names for index in range(len(self.splits))]
        context.monitor.progress("Fitting", 0.0)
        for run_count, run in enumerate(run_jobs(jobs, self.options.threads, context), 1):
            runs[run.name].append(run)
            context.monitor.progress("Fitting", run_count / len(jobs), run.label)
        context.raise_if_cancelled()
        return {model_runs[0].label: model_runs for model_runs in runs.values()}

    def _run_model(self, name: str, split_index: int) -> ModelRun:
        split, start_time = self.splits[split_index], perf_counter()
        with threadpool_limits(1):
            try:
                model = self._fit_model(name, self.dataset.take_rows(split.train))
            except SymglassError as error:
                return ModelRun(name, failure=str(error))
            fit_seconds = perf_counter() - start_time
            shap_values = self._explain_model(model, split) if split_index < self.explained_split_count else None
            return ModelRun(name, model, model.predict_values(self.dataset.glasses), fit_seconds, shap_values)

    def _fit_model(self, name: str, dataset: Dataset) -> FittedModel:
        if name in self.fixed_equations:
            return self.fixed_equations[name]
        dataset = replace(dataset, glasses=dataset.glasses.drop_absent_components())
        if name in BASELINES:
            return fit_baseline(name, dataset, self.tuning, self.options.seed)
        # These imports are deferred so that a worker that fits only baselines never loads numba.
        from symglass.discovery.library import build_library
        from symglass.discovery.pipeline import discover_equation

        settings = self.options.settings if name == self.options.engine else {}
        options = self.options.model_copy(update={"engine": name, "threads": 1, "holdout": False, "settings": settings})
        # The baselines see no published glasses, and those could include copies of the test rows.
        options = options.model_copy(update={"literature": "off"})
        library, context = build_library(dataset, self.tables), RunContext()
        result = discover_equation(dataset, library, options, context, include_front=False)
        if context.is_cancelled:
            # The search handled Ctrl-C by ending early, which would bias the comparison against the equation.
            raise KeyboardInterrupt
        if result.equation.target.log and not dataset.target.log:
            raise SymglassError(f"A temperature law describes log10 of {dataset.target.name}. Pass `log=True`.")
        return result.equation

    def _explain_model(self, model: FittedModel, split: Split) -> pd.DataFrame:
        """Return the SHAP values of a sample of test rows, against a background sample of training rows."""
        rng, seed, glasses = np.random.default_rng(self.options.seed), self.options.seed, self.dataset.glasses
        rows = rng.permutation(split.test)[: ceil(SHAP_ROW_COUNT / self.explained_split_count)]
        background = glasses.take_rows(rng.permutation(split.train)[:SHAP_BACKGROUND_ROW_COUNT])
        values = compute_shap_values(model.predict_values, glasses.take_rows(rows), background, PERMUTATION_COUNT, seed)
        return values.set_axis(rows)
