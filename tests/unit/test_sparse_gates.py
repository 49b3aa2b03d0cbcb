"""The parts of the gated search, compared with naive implementations."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from helpers import read_test_dataset
from regression_helpers import compute_large_nonlinear_tg, simulate_large_dataset

from symglass.chemistry.descriptors import known_tables
from symglass.discovery.library import build_library
from symglass.equation.scope import Scope
from symglass.equation.values import Constant
from symglass.expression.tree import LeafType
from symglass.search.sparse_gates.conversion import convert_to_model
from symglass.search.sparse_gates.form import merge_constant_gates
from symglass.search.sparse_gates.labels import LabeledGlasses, TrainingRows
from symglass.search.sparse_gates.objective import MAX_DENSE_JACOBIAN_COLUMNS, GatedFit, Objective
from symglass.search.sparse_gates.search import create_search
from symglass.search.sparse_gates.subsets import eliminate_coefficients, select_additions
from symglass.search.sparse_gates.terms import complete_descriptors
from symglass.search.sparse_gates.training import train_form


@pytest.fixture(scope="module")
def search():
    dataset = read_test_dataset(simulate_large_dataset(compute_large_nonlinear_tg, seed=1), "Tg")
    descriptors = complete_descriptors(build_library(dataset), dataset.glasses.components)
    return create_search(dataset, np.arange(len(dataset)), descriptors, 100)


@pytest.fixture(scope="module")
def rows(search):
    y = (search.dataset.y - search.y_mean) / search.y_std
    return TrainingRows(search.dataset.glasses, y, np.ones(len(y)), np.arange(len(y)) // 10)


@pytest.fixture(scope="module")
def objective(search, rows):
    return Objective(LabeledGlasses(rows.glasses, rows.y, rows.precisions), search.basis, len(rows.y))


def draw_coefficients(search):
    return np.random.default_rng(0).normal(0, 0.05, (9, len(search.basis.terms)))


def make_least_squares_problem():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 7)) + rng.normal(size=(40, 1))
    return x, x @ rng.normal(size=7) + rng.normal(size=40)


def compute_squared_error(x, y, indices):
    return np.linalg.lstsq(x[:, list(indices)], y)[1][0]


def test_gradient_matches_finite_differences(search, objective):
    theta = draw_coefficients(search)
    gradient = objective.linearize_loss(theta, np.arange(theta.size))[1]
    for direction in np.random.default_rng(1).normal(0, 1e-7, (5, *theta.shape)):
        difference = objective.compute_loss(theta + direction) - objective.compute_loss(theta - direction)
        assert difference == pytest.approx(-4 * gradient @ direction.ravel(), rel=1e-5)


def test_sparse_and_dense_normal_matrices_are_equal(search, objective):
    theta = draw_coefficients(search)
    indices = np.arange(0, theta.size, 3)
    assert len(indices) <= MAX_DENSE_JACOBIAN_COLUMNS < theta.size
    full_matrix = objective.linearize_loss(theta, np.arange(theta.size))[0]
    np.testing.assert_allclose(full_matrix[indices][:, indices], objective.linearize_loss(theta, indices)[0], atol=1e-9)


def test_forward_selection_matches_repeated_least_squares():
    (x, y), expected_indices = make_least_squares_problem(), [2]
    for _ in range(4):
        others = set(range(7)) - set(expected_indices)
        expected_indices.append(min(others, key=lambda index: compute_squared_error(x, y, [*expected_indices, index])))
    assert select_additions(x.T @ x, x.T @ y, np.arange(7) == 2, 4).tolist() == expected_indices[1:]


def test_backward_elimination_matches_repeated_least_squares():
    (x, y), indices = make_least_squares_problem(), tuple(range(7))
    for count in (6, 5, 4):
        indices = min(combinations(indices, count), key=lambda subset: compute_squared_error(x, y, subset))
    theta = eliminate_coefficients(x.T @ x, x.T @ y, np.ones(7), 3)
    assert tuple(np.flatnonzero(theta)) == indices
    np.testing.assert_allclose(theta[list(indices)], np.linalg.lstsq(x[:, indices], y)[0])


def test_training_recovers_a_sparse_form(search, rows):
    theta, basis = np.zeros((3, len(search.basis.terms))), search.basis
    theta[0, np.flatnonzero(basis.get_mask(LeafType.FRACTION))[:3]] = 1.0, -0.7, 0.5
    y = theta[0] @ basis.transform.T @ basis.encode_inputs(rows.glasses).T
    y = (y - y.mean()) / y.std()
    fit = train_form(LabeledGlasses(rows.glasses, y, rows.precisions), basis, 1, 20, 1_000)
    predictions = (search.predict_rows(fit, search.indices) - search.y_mean) / search.y_std
    assert fit.mask.sum() <= 20 and np.std(predictions - y) < 0.1 and abs(np.mean(predictions - y)) < 0.02


def test_descriptors_of_the_basis_are_linearly_independent(search):
    mask = search.basis.get_mask(LeafType.NUMBER, LeafType.AVG)
    assert np.linalg.matrix_rank(search.basis.transform[:, mask]) == mask.sum() > 8


@pytest.mark.parametrize("empty_sums", [[], [1], [2], [3, 6], [1, 3, 5, 7]])
def test_formula_with_named_sums_has_the_values_of_the_fit(search, empty_sums):
    theta, dataset = draw_coefficients(search), search.dataset
    theta[empty_sums] = 0
    fit, scope = GatedFit(theta, theta != 0), build_library(dataset)
    model, _, expr, features = convert_to_model(search, fit, scope)
    constants = {name: Constant(value=values[0]) for name, values in model.values.items()}
    scope = scope.model_copy(update={"constants": constants, "features": features})
    expected_values = search.predict_rows(fit, np.arange(len(dataset)))
    np.testing.assert_allclose(scope.evaluate(expr, dataset.glasses), expected_values)
    np.testing.assert_allclose(scope.evaluate(model.expr, dataset.glasses), expected_values)


@pytest.mark.parametrize("constant_gates", [[2], [4], [2, 6], [2, 4, 6, 8]])
def test_merging_constant_gates_keeps_the_values(search, constant_gates):
    theta, indices = draw_coefficients(search), np.arange(len(search.dataset))
    theta[constant_gates, 1:] = 0
    merged_theta = merge_constant_gates(theta)
    assert (~merged_theta.any(axis=1)).sum() == 2 * len(constant_gates)
    expected_values, values = (search.predict_rows(GatedFit(t, t != 0), indices) for t in (theta, merged_theta))
    np.testing.assert_allclose(values, expected_values)


def test_sum_names_do_not_shadow_the_target(search):
    dataset = replace(search.dataset, target=search.dataset.target.model_copy(update={"name": "h1"}))
    theta = draw_coefficients(search)
    model = convert_to_model(replace(search, dataset=dataset), GatedFit(theta, theta != 0), build_library(dataset))
    assert "h1" not in model.features
    assert len(model.features) == len(theta)


def test_missing_descriptor_entries_are_imputed_and_marked():
    components = ("SiO2", "Na2O", "CaO", "La2O3", "Pr2O3", "Pr6O11", "SnO", "SnO2")
    tables = complete_descriptors(Scope(tables=known_tables(components)), components)
    assert all(tuple(table.entries) == components for table in tables.values())
    assert tables["cations"].entries["Pr6O11"].value == 6
    radii, energies = tables["radius"].entries, tables["U"].entries
    assert (radii["SnO"].value, radii["SnO"].status) == (radii["SnO2"].value, "convention")
    assert energies["Pr6O11"].value == pytest.approx(energies["Pr2O3"].value * 17 / 5, rel=1e-3)
    assert "Pr2O3" in energies["Pr6O11"].source
