"""Training a gated form by stochastic gradient descent, while its least useful coefficients are pruned."""

import numpy as np

from symglass.core.arrays import FloatArray
from symglass.search.sparse_gates.adam import Adam, differentiate_huber_loss, sample_batches
from symglass.search.sparse_gates.form import DIVISOR_SUM, GATE_SUMS, linearize_form
from symglass.search.sparse_gates.labels import LabeledGlasses
from symglass.search.sparse_gates.objective import GatedFit
from symglass.search.sparse_gates.terms import TermBasis

BATCH_SIZE, LEARNING_RATE, WEIGHT_DECAY = 256, 2e-2, 0.02
PRUNING_START, PRUNING_END = 0.15, 0.7  # as fractions of the steps
PRUNING_INTERVAL = 25


def _initialize_coefficients(term_variances: FloatArray, gate_count: int, rng: np.random.Generator) -> FloatArray:
    """Return coefficients of the centered terms, with gates in random directions and small heights."""
    theta = rng.normal(0, 0.05 / np.sqrt(len(term_variances)), (3 + 2 * gate_count, len(term_variances)))
    gates = theta[GATE_SUMS][1:]
    gates[:] = rng.normal(0, 0.5 / np.sqrt(term_variances.sum()), gates.shape)
    gates[:, 0] = rng.normal(0, 0.7, gate_count)
    theta[DIVISOR_SUM, 0] = 1.0  # at 0, the derivative with respect to the divisor's sum would vanish
    return theta


def _count_kept_coefficients(progress: float, initial_count: int, final_count: int) -> int:
    """The logarithm of the count falls quickly at first, while most coefficients are redundant."""
    remainder = 1 - np.clip((progress - PRUNING_START) / (PRUNING_END - PRUNING_START), 0, 1)
    return int(final_count * (initial_count / final_count) ** remainder**2)


def train_form(labels: LabeledGlasses, basis: TermBasis, gate_count: int, max_count: int, step_count: int) -> GatedFit:
    """Return a fit with at most `max_count` coefficients."""
    rng, offsets = np.random.default_rng(0), np.r_[0, basis.means[1:]]
    x = (basis.encode_inputs(labels.glasses) @ basis.transform - offsets).astype(np.float32)
    optimizer = Adam([_initialize_coefficients(x.var(axis=0), gate_count, rng)], LEARNING_RATE, WEIGHT_DECAY)
    (theta,), (gradient,), y = optimizer.parameters, optimizer.gradients, labels.y.astype(np.float32)
    mask = np.ones_like(theta)
    for step, indices in enumerate(sample_batches(labels.weights, (step_count, BATCH_SIZE), rng)):
        batch = x[indices]
        values, derivatives = linearize_form(theta @ batch.T)
        derivatives *= differentiate_huber_loss(values - y[indices])
        np.matmul(derivatives, batch, out=gradient)
        optimizer.update_parameters(step, step_count)
        if step % PRUNING_INTERVAL == 0:
            # The gradient's variance approximates the curvature, so this is the loss that removal would add.
            saliences = theta**2 * optimizer.gradient_variance.reshape(theta.shape) * mask
            saliences[:, 0] = np.inf  # the centering needs the constants
            kept_count = _count_kept_coefficients(step / step_count, theta.size, max_count)
            mask.flat[np.argsort(-saliences, axis=None, kind="stable")[kept_count:]] = 0
        theta *= mask
    coefficients = theta.astype(float)
    coefficients[:, 0] -= coefficients @ offsets
    return GatedFit(coefficients, coefficients != 0)
