"""Machine-learning baselines. Scaling and tuning use only the training rows."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from sklearn import compose, config_context, ensemble, linear_model, model_selection, preprocessing
from sklearn.neural_network import MLPRegressor

from symglass.comparison.deep_boosting import DeepBoostRegressor
from symglass.comparison.descriptor_regressors import (
    NetworkEnsembleRegressor,
    ProcessRegressor,
    create_descriptor_encoder,
)
from symglass.comparison.fast_regressors import BatchSVR, NeighborRegressor
from symglass.comparison.options import Tuning
from symglass.core.arrays import FloatArray, IntArray
from symglass.core.errors import SymglassError
from symglass.data.dataset import Dataset
from symglass.data.splits import Split, get_group_ids, split_into_folds
from symglass.equation.domain import Domain
from symglass.equation.glasses import Glasses

MAX_QUICK_TUNING_ROWS = 1_200  # the number of validation rows
MAX_QUICK_SVM_ROWS = 10_000  # the SVM's training time grows faster than the square of the row count
SMALL_DATASET_THRESHOLD = 300  # rows; smaller datasets get smaller models


class Baseline(NamedTuple):
    label: str
    create_regressor: Callable[[int, bool], Any]  # from the seed, and whether the dataset is small
    quick_grid: Mapping[str, list[Any]]
    paper_grid: Mapping[str, list[Any]]  # covers the values that the papers tried or chose
    compute_size: Callable[[Any], int]  # the number of stored values, or of tree nodes
    package: str = "sklearn"
    uses_descriptors: bool = False  # its inputs are chemical features, and its `fit` takes `group_ids`


def _create_xgboost(seed: int, is_small: bool) -> Any:
    from xgboost import XGBRegressor

    settings: dict[str, Any] = {"n_estimators": 100 if is_small else 300, "learning_rate": 0.1}
    # Sorting a few rows is faster than filling histograms.
    settings["tree_method"] = "exact" if is_small else "hist"
    return XGBRegressor(**settings, subsample=0.9, colsample_bytree=0.9, n_jobs=1, random_state=seed)


def _create_catboost(seed: int, is_small: bool) -> Any:
    from catboost import CatBoostRegressor

    settings = {"iterations": 100 if is_small else 500, "learning_rate": 0.15, "border_count": 32 if is_small else 128}
    return CatBoostRegressor(**settings, thread_count=1, verbose=False, allow_writing_files=False, random_seed=seed)


def _create_mlp(seed: int, is_small: bool) -> Any:
    if is_small:
        return MLPRegressor(hidden_layer_sizes=(16,), solver="lbfgs", max_iter=100, random_state=seed)
    return MLPRegressor(hidden_layer_sizes=(64, 32), learning_rate_init=0.005, max_iter=100, random_state=seed)


BASELINES = {
    "additive": Baseline(
        "Additive",
        lambda seed, is_small: linear_model.Ridge(),
        {"alpha": [1e-6, 1e-4, 1e-2, 1, 10]},
        {"alpha": list(np.logspace(-7, 2, 19))},
        lambda model: model.coef_.size + 1,
    ),
    "knn": Baseline(
        "KNN",
        lambda seed, is_small: NeighborRegressor(),
        {"n_neighbors": [2, 3, 5]},
        {"n_neighbors": [1, 2, 3, 5, 7], "p": [1, 2], "weights": ["uniform", "distance"]},
        lambda model: model.tree_.data.size + model.y_.size,
    ),
    "svm": Baseline(
        "SVM",
        lambda seed, is_small: BatchSVR(epsilon=0.05, cache_size=400),
        {"C": [1, 10]},
        {"C": [1, 10, 100], "gamma": ["scale", 0.1, 1], "kernel": ["rbf", "poly"]},
        lambda model: model.support_vectors_.size + model.dual_coef_.size,
    ),
    "forest": Baseline(
        "Random forest",
        lambda seed, is_small: ensemble.RandomForestRegressor(40 if is_small else 100, random_state=seed),
        {"max_features": [0.3, 0.7]},
        {"n_estimators": [200, 300, 400], "min_samples_split": [2, 4], "min_samples_leaf": [1, 2]},
        lambda model: sum(tree.tree_.node_count for tree in model.estimators_),
    ),
    "xgboost": Baseline(
        "XGBoost",
        _create_xgboost,
        {"max_depth": [4, 9]},
        {
            "max_depth": [3, 7, 9, 11],
            "learning_rate": [0.05, 0.1, 0.2],
            "subsample": [0.8, 0.9],
            "colsample_bytree": [0.8, 1],
            "n_estimators": [300],
        },
        lambda model: sum(tree.count("\n") for tree in model.get_booster().get_dump()),
        "xgboost",
    ),
    "catboost": Baseline(
        "CatBoost",
        _create_catboost,
        {"depth": [4, 6]},
        {"depth": [4, 6, 8], "learning_rate": [0.03, 0.1], "iterations": [500, 1000]},
        lambda model: int(2 * model.get_tree_leaf_counts().sum() - model.tree_count_),
        "catboost",
    ),
    "mlp": Baseline(
        "MLP",
        _create_mlp,
        {"alpha": [1e-3, 1e-1]},
        {"alpha": [1e-4, 1e-2, 1], "hidden_layer_sizes": [(32,), (64, 32), (128, 64, 32)], "max_iter": [500]},
        lambda model: sum(array.size for array in (*model.coefs_, *model.intercepts_)),
    ),
    "gp": Baseline(
        "Gaussian process",
        lambda seed, is_small: ProcessRegressor(),
        {"noise_variance": [1e-3, 1e-2]},
        {"noise_variance": [1e-5, 1e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1]},
        lambda model: sum(array.size for array in model.process_[:3]),
        uses_descriptors=True,
    ),
    "networks": Baseline(
        "Neural ensemble",
        lambda seed, is_small: NetworkEnsembleRegressor(random_state=seed),
        {},
        {"weight_decay": [0.02, 0.1, 0.5], "network_count": [8]},
        lambda model: sum(array.size for arrays in model.ensemble_ for array in arrays),
        uses_descriptors=True,
    ),
    "deepboost": Baseline(
        "Deep Boosting (our reading)",
        lambda seed, is_small: DeepBoostRegressor(rounds=40 if is_small else 200, random_state=seed),
        {"lam": [1e-4, 3e-3]},
        {"lam": [1e-5, 1e-4, 1e-3, 1e-2], "max_depth": [3, 5, 7], "rounds": [400]},
        lambda model: sum(len(np.unique(values)) * 2 - 1 for _, values in model.trees_),
    ),
}


@dataclass(frozen=True)
class FittedBaseline:
    """A regressor with the members of `Equation` that a comparison uses: `domain`, `size` and `predict_values`."""

    label: str
    domain: Domain
    encode_inputs: Callable[[Glasses], np.ndarray]
    regressor: Any
    size: int
    settings: str

    def predict_values(self, glasses: Glasses) -> FloatArray:
        return np.asarray(self.regressor.predict(self.encode_inputs(glasses)), dtype=float)


def _encode_inputs(glasses: Glasses, domain: Domain) -> FloatArray:
    """Return standardized columns and one-hot levels, after the mole fractions, which already share one scale."""
    columns = [glasses.get_fraction(name) for name in domain.components]
    columns += [(glasses.columns[name] - stats.mean) / (stats.std or 1) for name, stats in domain.columns.items()]
    columns += [1.0 * (glasses.categories[name] == level) for name, levels in domain.levels.items() for level in levels]
    return np.column_stack(columns)


def _select_tuning_rows(dataset: Dataset, is_quick: bool, seed: int) -> tuple[IntArray, list[Split]]:
    """Return a sample of the rows and its grouped folds.

    With enough rows, one split has as many validation rows as five folds, and its training set is larger.
    """
    permutation = np.random.default_rng(seed).permutation(len(dataset))
    is_holdout = is_quick and len(dataset) >= 3 * MAX_QUICK_TUNING_ROWS
    rows = np.sort(permutation[: (3 if is_holdout else 1) * MAX_QUICK_TUNING_ROWS if is_quick else None])
    folds = split_into_folds(get_group_ids(dataset.take_rows(rows)), 3 if is_holdout else 5, seed)
    return rows, folds[-1:] if is_holdout else folds


def fit_baseline(name: str, dataset: Dataset, tuning: Tuning, seed: int) -> FittedBaseline:
    """Tune the baseline `name` by grouped cross-validation, then refit it to `dataset`."""
    baseline, domain, is_quick = BASELINES[name], Domain.from_glasses(dataset.glasses), tuning == "quick"
    if find_spec(baseline.package) is None:
        raise SymglassError(f"{baseline.label} is not installed. Run pip install {baseline.package}.")
    regressor = baseline.create_regressor(seed, len(dataset) < SMALL_DATASET_THRESHOLD)
    model = compose.TransformedTargetRegressor(regressor, transformer=preprocessing.StandardScaler())
    encode_inputs: Callable[[Glasses], np.ndarray] = partial(_encode_inputs, domain=domain)
    if baseline.uses_descriptors:
        encode_inputs = create_descriptor_encoder(dataset.glasses)
    x, permutation = encode_inputs(dataset.glasses), np.random.default_rng(seed).permutation(len(dataset))
    tuning_rows, folds = _select_tuning_rows(dataset, is_quick, seed)
    training_rows = np.sort(permutation[: MAX_QUICK_SVM_ROWS if is_quick and name == "svm" else None])
    grid = baseline.quick_grid if is_quick else baseline.paper_grid
    grid = {f"regressor__{key}": values for key, values in grid.items()}

    def fit_rows(estimator: Any, rows: IntArray) -> Any:
        arguments = {"group_ids": get_group_ids(dataset.take_rows(rows))} if baseline.uses_descriptors else {}
        return estimator.fit(x[rows], dataset.y[rows], **arguments)

    with warnings.catch_warnings(action="ignore"), config_context(assume_finite=True, skip_parameter_validation=True):
        search = model_selection.GridSearchCV(model, grid, scoring="neg_mean_squared_error", cv=folds, refit=False)
        parameters = fit_rows(search, tuning_rows).best_params_ if grid else {}
        fit_rows(model.set_params(**parameters), training_rows)
    settings = ", ".join(f"{key.removeprefix('regressor__')}={value}" for key, value in parameters.items())
    if len(training_rows) < len(dataset):
        settings += f", fitted to {len(training_rows):,} of the rows"
    return FittedBaseline(
        baseline.label, domain, encode_inputs, model, baseline.compute_size(model.regressor_), settings
    )
