"""The gated equations of a dataset with many components."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import read_test_dataset
from regression_helpers import LARGE_COMPONENTS, compute_large_nonlinear_tg, compute_rmse, simulate_large_dataset

import symglass
from symglass.equation.dimensions import check_units
from symglass.equation.gradient import Gradient
from symglass.exporters.formats import FORMATS

pytestmark = pytest.mark.filterwarnings("ignore:.*domain")
EFFORT = 0.001


def simulate_frame(seed):
    """Return glasses with a numeric input, a category, and Pr6O11, which lacks most descriptors."""
    frame, rng = simulate_large_dataset(compute_large_nonlinear_tg, seed), np.random.default_rng(seed)
    frame["rate"], frame["method"] = rng.uniform(1, 10, len(frame)), rng.choice(["DSC", "DTA", "TMA"], len(frame))
    frame["Tg (K)"] += 8 * frame["rate"] + 40 * (frame["method"] == "TMA")
    return frame.rename(columns={"La2O3": "Pr6O11"})


def run_discovery(frame, **options):
    return symglass.discover(frame, "Tg", inputs="rate,method", **{"effort": EFFORT} | options)


def get_gated_equation(result):
    return next((equation for equation in result.front if "a0" in equation.features), None)


@pytest.fixture(scope="module")
def result():
    return run_discovery(simulate_frame(1), threads=2)


@pytest.fixture(scope="module")
def equation(result):
    return get_gated_equation(result)


def test_largest_equation_is_gated_and_predicts_new_publications_within_its_interval(result):
    frame, accurate = simulate_frame(9), result.front[-1]
    predictions = symglass.predict(accurate, frame)
    short_rmse = compute_rmse(symglass.predict(result.short, frame)["predicted"], frame["Tg (K)"])
    assert "a0" in accurate.features and 100 < accurate.number_count <= 400
    assert compute_rmse(predictions["predicted"], frame["Tg (K)"]) < 1.5 * short_rmse
    assert 0.8 < frame["Tg (K)"].between(predictions["lower"], predictions["upper"]).mean() < 0.99


def test_gated_equation_is_within_the_limits(equation):
    assert equation.number_count <= 100 and len([t for t in equation.tables.values() if not t.column]) <= 8
    assert equation.significant_count >= 0.8 * equation.number_count
    assert all(constant.status == "fitted" for constant in equation.constants.values())
    assert all(constraint.is_relation for constraint in equation.domain.constraints)
    assert any("Gaussian process" in sentence for sentence in equation.record.methods)


def test_new_publications_are_predicted_with_their_inputs_and_categories(equation):
    frame = simulate_frame(9)
    predictions = symglass.predict(equation, frame)["predicted"]
    additive_equation = symglass.fit("avg(a) + c*rate + t[method]", simulate_frame(1), "Tg").equation
    additive_rmse = compute_rmse(symglass.predict(additive_equation, frame)["predicted"], frame["Tg (K)"])
    assert compute_rmse(predictions, frame["Tg (K)"]) < 0.7 * additive_rmse
    for changes, expected_change in (({"rate": 7}, 40), ({"method": "TMA"}, 40)):
        reference_frame = frame.assign(rate=2, method="DSC")
        before, after = (symglass.predict(equation, reference_frame.assign(**c)) for c in ({}, changes))
        assert (after["predicted"] - before["predicted"]).mean() == pytest.approx(expected_change, rel=0.2)


def test_gradient_of_the_collapsed_sums_matches_finite_differences(equation):
    glasses = read_test_dataset(simulate_frame(9), "Tg", inputs=("rate", "method")).glasses
    step = 1e-6 * (glasses.fractions[::-1] - glasses.fractions)
    values, gradients = Gradient(equation, glasses.components)(glasses)
    differences = equation.predict_values(replace(glasses, fractions=glasses.fractions + step)) - values
    assert equation.collapse_features(glasses.components)
    np.testing.assert_allclose(differences, (gradients * step).sum(axis=1), rtol=1e-2, atol=1e-8)


def test_units_are_consistent(equation):
    formulas = [
        (equation.expression, "K"),
        *((equation.get_definition(n), f.unit) for n, f in equation.features.items()),
    ]
    assert all(check_units(expr, equation, (), unit).expr == expr for expr, unit in formulas)


def test_component_that_was_not_fitted_is_refused(equation):
    frame = pd.DataFrame({"SiO2": [70, 70], "Na2O": [30, 20], "Rb2O": [0, 10], "rate": 5, "method": "DSC"})
    with pytest.warns(UserWarning, match="Rb2O"):
        predictions = symglass.predict(equation, frame)["predicted"]
    assert predictions.isna().tolist() == [False, True]
    assert len(equation.components) == len(LARGE_COMPONENTS)


@pytest.mark.parametrize("unknown", [(), "RB2O"])
def test_new_component_gets_tabulated_descriptors_and_one_calibrated_term(equation, unknown, tmp_path):
    frame = simulate_frame(9).drop(columns="source", errors="ignore").head(60)
    frame["Rb2O"], frame["SiO2"] = (amounts := np.linspace(0, 0.5, 60) * frame["SiO2"]), frame["SiO2"] - amounts
    frame["Tg (K)"] -= 5 * amounts
    calibration = symglass.calibrate(equation, frame, unknown=unknown)
    symglass.save(calibration.equation, tmp_path / "calibrated.json")
    calibrated = symglass.load(tmp_path / "calibrated.json")
    assert list(calibration.table().index) == ["c_Rb2O"] and calibrated.constants["c_Rb2O"].is_significant
    assert all(table.entries["Rb2O"].status != "calibrated" for table in calibrated.tables.values() if not table.column)
    assert calibrated.molar_masses["Rb2O"] == pytest.approx(186.94, abs=0.01)
    rmse = compute_rmse(symglass.predict(calibrated, frame)["predicted"], frame["Tg (K)"])
    assert rmse < 0.5 * frame["Tg (K)"].std()


def test_equation_is_saved_and_exported(equation, tmp_path):
    symglass.save(equation, tmp_path / "equation.json")
    assert symglass.load(tmp_path / "equation.json") == equation
    assert all(symglass.export(equation, name) for name in FORMATS)


def test_equation_does_not_depend_on_seed_threads_or_row_order(equation):
    other = get_gated_equation(run_discovery(simulate_frame(1).sample(frac=1, random_state=0), seed=5, threads=1))
    assert (other.features, other.constants) == (equation.features, equation.constants)


def test_gated_equation_is_selected_within_the_coefficient_limit():
    equation = run_discovery(simulate_frame(1), max_coefficients=30).equation
    assert equation.number_count <= 30 and "a0" in equation.features


@pytest.mark.parametrize("options", [{"operators": "+,-,*"}, {"decreasing": "rate"}, {"max_nodes": 20}])
def test_front_is_used_if_the_gated_form_violates_a_declaration(options):
    assert get_gated_equation(run_discovery(simulate_frame(1), **options)) is None
