"""Every setting of the search, the selection and the final fit that depends on the dataset's shape."""

import math
from dataclasses import dataclass, replace

import numpy as np

from symglass.data.dataset import Dataset

LARGE_DATASET_MIN_ROWS = 400
LARGE_DATASET_MIN_COMPONENTS = 20
GP_ROW_COUNTS = range(15, 301)
SPARSE_SYNTHETIC_WEIGHT = 0.1
NO_COMPOSITION_OFFSPRING_VALIDATION_ROWS = 299
# On measurements of a narrow system, more evolution lowers the validation error but not the held-out error.
NARROW_SYSTEM_MAX_COMPONENTS, NARROW_SYSTEM_MAX_ROWS = 8, 2_500
NARROW_SYSTEM_BUDGET_FRACTION = 0.125


@dataclass(frozen=True, kw_only=True)
class SearchPolicy:
    """The settings for one dataset. Row thresholds apply to the training rows of each fold."""

    # Fitting. Without random intercepts, the rows of a large group get smaller weights instead. In a narrow
    # system, a publication is often alone in its region, and its intercept would absorb that region's signal.
    random_intercepts: bool = False
    shrinkage_factor: float = 1.0
    shrinkage_exponent: float = 1.0  # applied to the mean group size
    huber_scale_factor: float = 1.0
    probe_extrapolation: bool = False  # bound the predictions beyond each component's range

    # The native engine. More rows than these barely affect the structure; the final fit uses all of them.
    max_search_rows: int = 20_000
    max_search_rows_without_tables: int = 1_000
    max_rows_for_offspring_validation: float = math.inf  # above this, offspring are ranked by training loss
    gated_forward_selection: bool = False  # repeat it with random gates
    noisy_budget_fraction: float = 1.0  # of the budget, if short forms compete and no formula is nearly exact
    min_rows_for_sharp_gates: int = 6_000  # below this, they fit no better and generalize worse

    # Cross-validation of the finalists.
    fold_count: int = 5
    max_rows_for_full_validation: int = 15_000  # above this, use 3 folds and tune the shrinkage of one model
    fold_iterations: int = 12
    fold_tolerance: float = 3e-4
    reset_shrinkage_factor: float = 0.0  # of the shrinkage that precedes a fold's fit; 0 disables that step
    shrinkage_grid: tuple[float, ...] = (0.2, 4.0)  # multiples of the shrinkage to try on the best models

    # Selection. A smaller model is selected if its loss is within this many standard errors of the minimum.
    standard_error_tolerance: float = 0.5
    compact_standard_error_tolerance: float = 1.5
    sample_size_factor: float = 1.0  # multiplies the effective sample size in the complexity penalty
    training_loss_weight: float = 0.0

    # The short equation.
    is_wide_family: bool = False  # too many components for a sum of terms in single components
    synthetic_weight: float = 0.5  # of the synthetic compositions in the choice of a form, relative to the data
    distill_short_forms: bool = False  # whether they also enter the fit of its constants

    # Distillation.
    gp_distillation: bool = False

    # The final equation.
    normalize_redundant_values: bool = True  # set them to 0 or 1 where the other values can compensate
    validation_error_factor: float = 1.1  # multiplies validation errors when they calibrate the interval


DEFAULT_POLICY = SearchPolicy()
LARGE_DATASET_POLICY = SearchPolicy(
    is_wide_family=True,
    # The intercepts already regularize entries that depend on few publications, so less shrinkage is needed.
    random_intercepts=True,
    shrinkage_factor=2.0,
    shrinkage_exponent=0.55,
    # Among thousands of rows an outlier has little leverage, and most large residuals are model error.
    huber_scale_factor=3.0,
    probe_extrapolation=True,
    max_rows_for_offspring_validation=0,
    gated_forward_selection=True,
    fold_count=3,
    fold_iterations=8,
    fold_tolerance=1e-3,
    # This removes what was fitted to single publications, so validation errors need no correction factor.
    reset_shrinkage_factor=30.0,
    validation_error_factor=1.0,
    shrinkage_grid=(),
    # A few publications dominate the loss, so any tolerance would accept a much less accurate model.
    standard_error_tolerance=0.0,
    compact_standard_error_tolerance=0.0,
    # Most models come from forward selection, which chooses few of their nodes from the data.
    sample_size_factor=2.0,
    # Folds are fitted briefly, to about half of the rows and without distillation, which penalizes large models.
    training_loss_weight=0.3,
    # Shrinkage has already chosen among equivalent values, and any other convention would fit worse.
    normalize_redundant_values=False,
)


def resolve_search_policy(dataset: Dataset) -> SearchPolicy:
    glasses, row_count = dataset.glasses, len(dataset)
    if not glasses.components:
        return replace(DEFAULT_POLICY, max_rows_for_offspring_validation=NO_COMPOSITION_OFFSPRING_VALIDATION_ROWS)
    if row_count >= LARGE_DATASET_MIN_ROWS and len(glasses.components) >= LARGE_DATASET_MIN_COMPONENTS:
        return LARGE_DATASET_POLICY
    # A Gaussian process extrapolates poorly from a single series, from very few rows, and along other inputs.
    is_series = np.linalg.matrix_rank(glasses.fractions - glasses.fractions.mean(axis=0), tol=0.01) <= 1
    has_other_inputs = bool(glasses.columns or glasses.categories)
    is_narrow = len(glasses.components) <= NARROW_SYSTEM_MAX_COMPONENTS and row_count <= NARROW_SYSTEM_MAX_ROWS
    is_distillable = not (is_series or has_other_inputs) and row_count < GP_ROW_COUNTS.stop
    is_sparse = is_series or row_count < GP_ROW_COUNTS.start
    return replace(
        DEFAULT_POLICY,
        gp_distillation=is_distillable and row_count in GP_ROW_COUNTS,
        distill_short_forms=is_distillable,
        noisy_budget_fraction=NARROW_SYSTEM_BUDGET_FRACTION if is_narrow and not has_other_inputs else 1.0,
        synthetic_weight=SPARSE_SYNTHETIC_WEIGHT if is_sparse else DEFAULT_POLICY.synthetic_weight,
    )
