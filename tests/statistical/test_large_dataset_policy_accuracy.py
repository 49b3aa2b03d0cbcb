"""Accuracy of `discover` under `LARGE_DATASET_POLICY`: many glasses, components and publications."""

import numpy as np
import pytest
from regression_helpers import (
    LARGE_COMPONENTS,
    compute_large_linear_tg,
    compute_large_nonlinear_tg,
    compute_rmse,
    simulate_large_dataset,
)

import symglass

pytestmark = pytest.mark.filterwarnings("ignore:.*domain")


def compute_test_rmse(equation, response_function):
    frame = simulate_large_dataset(response_function, seed=9)
    expected_tg = response_function(frame[LARGE_COMPONENTS].to_numpy() / 100)
    return compute_rmse(symglass.predict(equation, frame)["predicted"], expected_tg)


def test_nonlinear_terms_are_recovered_independently_of_thread_count():
    frame = simulate_large_dataset(compute_large_nonlinear_tg, seed=1)
    equation, serial_equation = (symglass.discover(frame, "Tg", effort=0.4, threads=n).accurate for n in (2, 1))
    baseline_rmse = compute_test_rmse(symglass.fit("avg(a)", frame, "Tg").equation, compute_large_nonlinear_tg)
    assert compute_test_rmse(equation, compute_large_nonlinear_tg) < 0.1 * baseline_rmse
    assert equation.node_count <= 40
    assert serial_equation == equation


def test_linear_response_is_recovered_despite_publication_bias():
    frame = simulate_large_dataset(compute_large_linear_tg, seed=2, intercept_std=20)
    equation = symglass.discover(frame, "Tg", effort=0.1).equation
    baseline_rmse = compute_test_rmse(symglass.fit("avg(a)", frame, "Tg").equation, compute_large_linear_tg)
    assert equation.formula == "avg(a)"
    assert compute_test_rmse(equation, compute_large_linear_tg) < 0.8 * baseline_rmse


def test_effect_of_an_additional_input_column_is_recovered():
    frame = simulate_large_dataset(compute_large_nonlinear_tg, seed=4)
    frame["rate"] = np.random.default_rng(4).uniform(1, 100, len(frame))
    frame["Tg (K)"] += 30 * np.log(frame["rate"])
    equation = symglass.discover(frame, "Tg", inputs="rate", effort=0.3).equation
    mean_tg = {rate: symglass.predict(equation, frame.assign(rate=rate))["predicted"].mean() for rate in (10, 80)}
    assert mean_tg[80] - mean_tg[10] == pytest.approx(30 * np.log(8), rel=0.15)
