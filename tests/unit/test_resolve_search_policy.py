from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import read_test_dataset
from regression_helpers import LARGE_COMPONENTS

from symglass.regression.policy import DEFAULT_POLICY, LARGE_DATASET_POLICY, resolve_search_policy

NARROW_POLICY = replace(DEFAULT_POLICY, noisy_budget_fraction=0.125)
GP_DISTILLATION_POLICY = replace(NARROW_POLICY, gp_distillation=True, distill_short_forms=True)
SERIES_POLICY = replace(NARROW_POLICY, synthetic_weight=0.1)


def make_composition_table(row_count, component_count):
    rng = np.random.default_rng(0)
    amounts = 100 * rng.dirichlet(np.ones(component_count), row_count)
    return pd.DataFrame(amounts, columns=LARGE_COMPONENTS[:component_count]).assign(Tg=rng.uniform(600, 900, row_count))


@pytest.mark.parametrize(
    ("row_count", "component_count", "expected_policy"),
    [
        (14, 3, replace(SERIES_POLICY, distill_short_forms=True)),
        (15, 3, GP_DISTILLATION_POLICY),
        (15, 2, SERIES_POLICY),
        (300, 3, GP_DISTILLATION_POLICY),
        (300, 20, replace(GP_DISTILLATION_POLICY, noisy_budget_fraction=1.0)),
        (301, 3, NARROW_POLICY),
        (2500, 8, NARROW_POLICY),
        (2501, 8, DEFAULT_POLICY),
        (2500, 9, DEFAULT_POLICY),
        (399, 20, DEFAULT_POLICY),
        (400, 19, DEFAULT_POLICY),
        (400, 20, LARGE_DATASET_POLICY),
    ],
)
def test_policy_changes_at_each_row_and_component_threshold(row_count, component_count, expected_policy):
    dataset = read_test_dataset(make_composition_table(row_count, component_count), "Tg")
    assert dataset.glasses.fractions.shape == (row_count, component_count)
    assert resolve_search_policy(dataset) == expected_policy


@pytest.mark.parametrize(("deviation", "expected_policy"), [(0.1, SERIES_POLICY), (0.2, GP_DISTILLATION_POLICY)])
def test_gp_distillation_requires_a_second_singular_value_above_the_tolerance(deviation, expected_policy):
    # The second singular value is about 0.067 times `deviation` in mol%, and the tolerance is 0.01.
    na2o_percent, cao_percent = np.linspace(5, 30, 30), 10 + deviation * (-1) ** np.arange(30)
    frame = pd.DataFrame({"SiO2": 100 - na2o_percent - cao_percent, "Na2O": na2o_percent, "CaO": cao_percent})
    frame["Tg"] = 900 - 5 * na2o_percent
    assert resolve_search_policy(read_test_dataset(frame, "Tg")) == expected_policy


@pytest.mark.parametrize("values", [np.arange(30.0), ["Er", "Nd"] * 15], ids=["numeric", "categorical"])
def test_additional_input_disables_gp_distillation(values):
    dataset = read_test_dataset(make_composition_table(30, 3).assign(condition=values), "Tg", inputs=["condition"])
    assert resolve_search_policy(dataset) == DEFAULT_POLICY


@pytest.mark.parametrize("row_count", [30, 400])
def test_dataset_without_composition_limits_offspring_validation(row_count):
    frame = pd.DataFrame({"u": np.arange(row_count), "y": np.sqrt(np.arange(row_count))})
    policy = resolve_search_policy(read_test_dataset(frame, "y", inputs=["u"]))
    assert policy == replace(DEFAULT_POLICY, max_rows_for_offspring_validation=299)
