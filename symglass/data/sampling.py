"""Samplers of synthetic compositions. Each has its own distribution, and its order of draws fixes seeded results."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from symglass.core.arrays import BoolArray, FloatArray
from symglass.equation.glasses import Glasses

JITTER_LOG_STD = 0.3
STEP_SIZE, NORMAL_STEP_FACTOR = 4.0, 1.4  # of `sample_around`
# A dopant's probability is its glass count to this power, so that rare components are sampled too.
DOPANT_FREQUENCY_EXPONENT = 0.3


def _normalize_rows(amounts: FloatArray) -> FloatArray:
    return amounts / amounts.sum(axis=1, keepdims=True)


def sample_interpolated(glasses: Glasses, count: int, rng: Generator) -> Glasses:
    """Sample convex combinations of two random glasses."""
    weights = rng.random(count)
    return glasses.blend_rows(np.column_stack([weights, 1 - weights]), rng.integers(len(glasses), size=(count, 2)))


def _add_components_in_turn(hosts: Glasses, additions: FloatArray) -> Glasses:
    """Replace the fraction `additions[i]` of glass i with component i, cycling through the components."""
    dopants = np.eye(len(hosts.components))[np.arange(len(hosts)) % len(hosts.components)]
    return replace(hosts, fractions=(1 - additions[:, None]) * hosts.fractions + additions[:, None] * dopants)


def sample_extrapolated(glasses: Glasses, count: int, rng: Generator) -> Glasses:
    """Add each component in turn to a random glass, at three times its maximum fraction and at most 50 mol%."""
    hosts = glasses.take_rows(rng.integers(len(glasses), size=count))
    return _add_components_in_turn(hosts, np.resize(np.minimum(3 * glasses.fractions.max(axis=0) + 0.05, 0.5), count))


def sample_enriched(glasses: Glasses, count: int, rng: Generator) -> Glasses:
    """Add a random amount of each component in turn to a random glass, up to 50 mol%."""
    hosts = glasses.take_rows(rng.integers(len(glasses), size=count))
    return _add_components_in_turn(hosts, rng.uniform(0, 0.5, count))


def sample_displaced(glasses: Glasses, count: int, rng: Generator) -> Glasses:
    """Move 70% of random glasses up to halfway towards or away from another. Jitter the others more strongly."""
    hosts, partners = (glasses.take_rows(rng.integers(len(glasses), size=count)) for _ in range(2))
    distant_mask = rng.random((count, 1)) < 0.3
    steps = ~distant_mask * rng.uniform(-0.5, 0.5, distant_mask.shape)
    amounts = (hosts.fractions + steps * (partners.fractions - hosts.fractions)).clip(0)
    amounts = amounts * np.exp(rng.normal(0, np.where(distant_mask, 0.7, 0.2), amounts.shape))
    return replace(hosts, fractions=_normalize_rows(amounts))


def sample_around(glasses: Glasses, count: int, rng: Generator) -> Glasses:
    """Sample where the rest of a series may lie: each glass is displaced within the span of all glasses.

    Half of the steps are differences between two glasses, and half are normal with the glasses' covariance.
    """
    hosts, fractions = glasses.take_rows(np.arange(count) % len(glasses)), glasses.fractions
    differences = np.subtract(*fractions[rng.integers(len(glasses), size=(2, count))])
    normal_steps = rng.normal(size=(count, len(glasses))) @ (fractions - fractions.mean(axis=0)) / np.sqrt(len(glasses))
    steps = np.where(rng.random((count, 1)) < 0.5, differences, NORMAL_STEP_FACTOR * normal_steps)
    # The more glasses there are, the nearer to one of them a new glass lies.
    amounts = hosts.fractions + STEP_SIZE / np.sqrt(len(glasses)) * rng.random((count, 1)) * steps
    # Half of the glasses gain no component, as in a series that substitutes one oxide at a time.
    amounts = amounts.clip(0) * ((hosts.fractions > 0) | (rng.random((count, 1)) < 0.5))
    return replace(hosts, fractions=_normalize_rows(amounts + 1e-9 * hosts.fractions))


def sample_doped(glasses: Glasses, count: int, rng: Generator) -> Glasses:
    """Jitter the amounts of each glass, and add a component of another glass."""
    hosts = glasses.take_rows(np.resize(rng.permutation(len(glasses)), count))
    amounts = hosts.fractions * np.exp(rng.normal(0, JITTER_LOG_STD, hosts.fractions.shape))
    donors, components = np.nonzero(glasses.fractions)
    weights = np.bincount(components)[components] ** (DOPANT_FREQUENCY_EXPONENT - 1)
    indices = rng.choice(len(weights), count, p=weights / weights.sum())
    additions = glasses.fractions[donors[indices], components[indices]] * rng.random(count)
    amounts[np.arange(count), components[indices]] += additions
    return replace(hosts, fractions=_normalize_rows(amounts))


def sample_independent(glasses: Glasses, count: int, rng: Generator) -> Glasses:
    """Sample near `glasses`, with every input varied independently so that none are collinear."""
    fractions = glasses.fractions[rng.integers(len(glasses), size=count)]
    if glasses.components:
        fractions = 0.8 * fractions + 0.2 * rng.dirichlet(np.full(len(glasses.components), 0.3), count)
    columns = {
        name: rng.choice(values, count) * rng.uniform(0.9, 1.1, count) for name, values in glasses.columns.items()
    }
    categories = {name: rng.choice(np.unique(labels), count) for name, labels in glasses.categories.items()}
    return Glasses(glasses.components, fractions, columns, categories)


def sample_within_bounds(
    lower: FloatArray, upper: FloatArray, excluded_pairs: BoolArray, count: int, rng: Generator
) -> FloatArray:
    """Sample mole fractions of a few components each, of which no two are in `excluded_pairs`."""
    amounts = np.zeros((count, len(lower)))
    for row in amounts:
        usage_mask, component_count = lower > 0, rng.integers(2, 8)
        for index in np.argsort(-upper * rng.random(len(row))):
            is_incomplete = usage_mask.sum() < component_count or upper[usage_mask].sum() < 1
            if is_incomplete and not excluded_pairs[index, usage_mask].any():
                usage_mask[index] = True
        row[usage_mask] = rng.uniform(lower, upper)[usage_mask] + 1e-9
    return _normalize_rows(amounts)
