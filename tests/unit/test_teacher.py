"""The Gaussian process and the networks that gated forms are distilled from, compared with naive implementations."""

import numpy as np
import pytest

from symglass.data.splits import split_into_folds
from symglass.search.sparse_gates import process
from symglass.search.sparse_gates.adam import HUBER_SCALE, sample_batches
from symglass.search.sparse_gates.networks import NetworkEnsemble, fit_networks

NOISE_VARIANCE = 0.05


@pytest.fixture(scope="module")
def problem():
    rng, group_ids = np.random.default_rng(0), np.arange(150) // 5
    x = rng.normal(0, 0.5, (150, 4)).astype(np.float32)
    y = np.sin(2 * x[:, 0]) + 0.1 * rng.normal(size=30)[group_ids] + 0.05 * rng.normal(size=150)
    return x, process.Observations(y, rng.uniform(0.5, 1.5, 150), group_ids)


def predict_exactly(z, rows, weights, indices):
    """Return the posterior mean at all rows of the full process that is conditioned on the rows at `indices`."""
    distances = np.sqrt(3) * np.linalg.norm(z[:, None] - z[indices], axis=2) / process.LENGTH_SCALE
    kernel, group_ids = (1 + distances) * np.exp(-distances), rows.group_ids[indices]
    noise = np.diag(1 / weights[indices]) + process.INTERCEPT_VARIANCE * (group_ids[:, None] == group_ids)
    return kernel @ np.linalg.solve(kernel[indices] + NOISE_VARIANCE * noise, rows.y[indices])


@pytest.mark.parametrize("block_row_count", [16, 1_024])
def test_process_and_its_validation_match_the_exact_posterior(problem, block_row_count, monkeypatch):
    monkeypatch.setattr(process, "BLOCK_ROW_COUNT", block_row_count)
    x, rows = problem
    fit = process.fit_process(x, rows, NOISE_VARIANCE)
    z, weights, values = (x @ fit.transform).astype(float), rows.precisions * fit.robust_weights, fit.predict_values(x)
    np.testing.assert_allclose(values, predict_exactly(z, rows, weights, np.arange(len(x))), atol=2e-3)
    for train_indices, test_indices in split_into_folds(rows.group_ids, process.FOLD_COUNT, 0):
        expected_values = predict_exactly(z, rows, weights, train_indices)[test_indices]
        np.testing.assert_allclose((values + fit.validation.shifts)[test_indices], expected_values, atol=2e-3)


def test_metric_stretches_the_input_that_the_target_depends_on(problem):
    lengths = np.linalg.norm(process.fit_process(*problem, NOISE_VARIANCE).transform, axis=1)
    assert lengths[0] > 2 * lengths[1:].max()


def test_network_gradients_match_finite_differences():
    rng, shapes = np.random.default_rng(0), [(2, 3, 5), (2, 5, 1), (2, 1, 5), (2, 1, 1)]
    x, y = rng.normal(size=(2, 20, 3)), rng.normal(size=(2, 20))
    values, directions, gradients = ([rng.normal(size=shape) for shape in shapes] for _ in range(3))

    def compute_loss(step):
        arrays = [value + step * direction for value, direction in zip(values, directions)]
        residuals = NetworkEnsemble(arrays[:2], arrays[2:]).compute_activations(x)[-1][..., 0] - y
        return HUBER_SCALE**2 * np.hypot(1, residuals / HUBER_SCALE).sum()

    NetworkEnsemble(values[:2], values[2:]).compute_gradients(x, y, NetworkEnsemble(gradients[:2], gradients[2:]))
    slope = sum(np.sum(gradient * direction) for gradient, direction in zip(gradients, directions))
    assert slope == pytest.approx((compute_loss(1e-7) - compute_loss(-1e-7)) / 2e-7, rel=1e-5)


def test_networks_learn_a_nonlinear_function(problem):
    x, rows = problem
    predictions = fit_networks(x, rows.y, rows.precisions, 2, 0.5).predict_values(x)
    assert np.std(predictions - np.sin(2 * x[:, 0])) < 0.1


def test_batches_draw_rows_in_proportion_to_their_weights():
    indices = np.array(list(sample_batches(np.array([1.0, 0, 3, 6]), (50, 2, 10), np.random.default_rng(0))))
    assert indices.shape == (50, 2, 10)
    np.testing.assert_allclose(np.bincount(indices.ravel()), [100, 0, 300, 600], atol=1)
