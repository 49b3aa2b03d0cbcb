"""Reducing a fit to few coefficients by Gauss–Newton steps: an L1 penalty, pruning, and exchanges of terms."""

from collections.abc import Callable
from itertools import cycle, islice

import numpy as np

from symglass.core.arrays import IntArray
from symglass.search.sparse_gates.objective import GatedFit, Objective
from symglass.search.sparse_gates.subsets import (
    add_coefficients,
    approximate_loss,
    find_used_descriptors,
    remove_coefficients,
)

RIDGE_PENALTY = 1e-4  # of the dense fit that precedes the L1 penalty
L1_ITERATIONS = 12
L1_WEIGHT = 2e-3  # relative to the loss of the dense fit
MIN_COEFFICIENT = 2e-3
PRUNING_ADDITION_COUNT = 6
COARSE_PRUNING_RATIO = 2.4  # above this multiple of the final count, steps are larger and add no coefficient
MAX_DESCRIPTORS = 8  # each is a column of the table that a reader needs
EXCHANGE_SIZES = (12, 20, 6, 30, 10, 3)


def apply_l1_penalty(objective: Objective, fit: GatedFit) -> GatedFit:
    """Free all coefficients, and minimize with an L1 penalty by reweighted ridge regression."""
    slope_mask = np.arange(fit.theta.shape[1]) > 0
    fit = objective.minimize_loss(
        fit._replace(mask=np.ones_like(fit.mask)), 3, np.where(slope_mask, RIDGE_PENALTY, 0.0)
    )
    l1_weight = L1_WEIGHT * fit.loss
    for _ in range(L1_ITERATIONS):
        fit = objective.minimize_loss(fit, 1, slope_mask * l1_weight / (np.abs(fit.theta) + MIN_COEFFICIENT / 2))
        mask = (np.abs(fit.theta) > MIN_COEFFICIENT) | ~slope_mask
        fit = GatedFit(fit.theta * mask, mask)
    return fit


def _remove_descriptor(objective: Objective, fit: GatedFit, term_indices: IntArray) -> GatedFit:
    """Remove from every sum the one of `term_indices` whose loss the other coefficients compensate best."""
    indices = np.flatnonzero(fit.mask)
    inverse, values = np.linalg.inv(approximate_loss(objective, fit, indices)[0]), fit.theta[fit.mask]
    masks = [indices % fit.theta.shape[1] == term_index for term_index in term_indices]
    mask = min(masks, key=lambda mask: values[mask] @ np.linalg.solve(inverse[mask][:, mask], values[mask]))
    return remove_coefficients(objective, fit, int(mask.sum()), np.where(mask, 1.0, np.inf))


def prune_form(objective: Objective, fit: GatedFit, max_count: int, should_stop: Callable[[], bool]) -> GatedFit:
    """Reduce `fit` to at most `max_count` coefficients in small steps, since the approximation is local."""
    while True:
        count, descriptor_indices = int(fit.mask.sum()), find_used_descriptors(objective, fit)
        is_coarse = count > COARSE_PRUNING_RATIO * max_count
        if not is_coarse and len(descriptor_indices) > MAX_DESCRIPTORS:
            fit = _remove_descriptor(objective, fit, descriptor_indices)
        elif count > max_count:
            if not (is_coarse or should_stop()):
                fit = add_coefficients(objective, fit, PRUNING_ADDITION_COUNT)
            new_count = max(max_count, int(count * (0.7 if is_coarse else 0.9)))
            fit = remove_coefficients(objective, fit, int(fit.mask.sum()) - new_count)
        else:
            return objective.minimize_loss(fit, 4)


def exchange_terms(
    objective: Objective, fit: GatedFit, max_count: int, round_count: int, should_stop: Callable[[], bool]
) -> GatedFit:
    """Repeatedly exceed `max_count` coefficients, refit and return to it. Keep each result whose loss is lower."""
    for excess_count in islice(cycle(EXCHANGE_SIZES), round_count):
        if should_stop():
            break
        addition_count = max_count + excess_count - int(fit.mask.sum())
        trial_fit = objective.minimize_loss(add_coefficients(objective, fit, addition_count), 2)
        trial_fit = remove_coefficients(objective, trial_fit, int(trial_fit.mask.sum()) - max_count)
        fit = min(fit, objective.minimize_loss(trial_fit, 2), key=lambda result: result.loss)
    return fit
