"""The work that the native engine spends on a narrow system."""

import numpy as np
import pytest
from helpers import read_test_dataset
from regression_helpers import compute_small_linear_tg, simulate_small_dataset

from symglass.core.executor import open_executor
from symglass.discovery.library import build_library
from symglass.discovery.options import SearchOptions
from symglass.discovery.problems import build_problems, build_search_space
from symglass.expression.tree import Expr, LeafType
from symglass.search.native.initialization import build_baseline_model
from symglass.search.native.state import SearchState


@pytest.mark.parametrize(
    ("noise_std", "options", "expected_fraction"),
    [(10.0, SearchOptions(), 0.125), (0.01, SearchOptions(), 1.0), (10.0, SearchOptions(dimensionless=True), 1.0)],
    ids=["noisy", "nearly_exact", "without_short_forms"],
)
def test_budget_is_reduced_only_for_noisy_rows_with_short_forms(noise_std, options, expected_fraction):
    dataset = read_test_dataset(simulate_small_dataset(compute_small_linear_tg, noise_std, seed=0), "Tg")
    builder, models = build_search_space(dataset, build_library(dataset), options)
    [problem] = build_problems(builder, models, [np.arange(len(dataset))], options)
    with open_executor(1) as executor:
        state = SearchState(problem, executor)
        state.add_models([build_baseline_model(problem, Expr(LeafType.AVG), state.matrix.y)])
    assert state.budget == expected_fraction * state.full_budget
