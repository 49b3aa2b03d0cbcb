"""Choosing the short equation among enumerated forms and an engine's front, and merging the two into one front."""

from dataclasses import dataclass, replace

import numpy as np

from symglass.core.arrays import IntArray
from symglass.core.executor import ThreadExecutor
from symglass.expression.tree import LeafType
from symglass.regression.complexity import NUMBER_PRICE
from symglass.search.pareto import select_pareto_points
from symglass.search.protocol import Problem
from symglass.search.sparse_gates.search import MAX_SHORT_NUMBERS
from symglass.selection.criteria import compute_penalized_losses, compute_robust_losses
from symglass.selection.enumeration import find_enumerated_candidates
from symglass.selection.model_selection import MAX_FRONT_SIZE, ParetoFront
from symglass.selection.validator import Candidate, Validator

# The reduction of the log error, after the price of its numbers, by which an evolved formula must beat the enumerated
# one. An evolved formula depends on the seed, so a small gain would make the result do so too.
EVOLUTION_MARGIN = 0.2
SAVED_NUMBER_CREDIT = 0.03  # subtracted from that margin for each number that the evolved formula saves
ACCURATE_MARGIN = 0.03  # the reduction of the log error without which the enumerated form is also the accurate one
WIDE_FAMILY_NUMBER_PRICE = 0.001  # one additive table already has dozens of numbers
LITERATURE_MARGIN = 0.7  # added to it against a form that follows the literature, which extrapolates better


@dataclass(frozen=True)
class Shortlist:
    number_counts: dict[Candidate, int]  # in ascending order
    short: Candidate
    accurate: Candidate

    @property
    def candidates(self) -> list[Candidate]:
        return list(self.number_counts)

    def find_counterpart(self, other: Shortlist, candidate: Candidate, prefer_short: bool) -> Candidate:
        """Return the candidate with the role that `candidate` has in `other`, or else the nearest in size."""
        if candidate is other.short and (prefer_short or candidate is not other.accurate):
            return self.short
        if candidate is other.accurate:
            return self.accurate
        max_count = other.number_counts[candidate]
        return [self.candidates[0], *(entry for entry, count in self.number_counts.items() if count <= max_count)][-1]


def _count_numbers(candidate: Candidate, problem: Problem) -> int:
    builder = problem.builder
    return candidate.coefficient_count + builder.scope.count_borrowed(
        candidate.model.expr, builder.dataset.glasses.components
    )


def _select_from_front(front: ParetoFront, validator: Validator, number_counts: IntArray) -> Candidate:
    """Return the best candidate after the price of its numbers, among the accurate one and the smaller ones."""
    log_errors = 0.5 * np.log(compute_penalized_losses(front.candidates, validator).mean(axis=1))
    accurate_index = front.candidates.index(front.accurate)
    allowed_mask = number_counts < number_counts[accurate_index]
    allowed_mask[accurate_index] = True
    is_wide_family = validator.builder.policy.is_wide_family
    costs = log_errors + (WIDE_FAMILY_NUMBER_PRICE if is_wide_family else NUMBER_PRICE) * number_counts
    return front.candidates[np.lexsort((costs, ~allowed_mask, number_counts > MAX_SHORT_NUMBERS))[0]]


def _compute_margin(candidate: Candidate, saved_count: int, validator: Validator) -> float:
    """Return the handicap of an evolved `candidate` that has `saved_count` fewer numbers than the enumerated form."""
    # Evolution chose the formula on the rows that validate it, which matters most if they are few.
    row_count, count = len(validator.matrix.y), candidate.coefficient_count
    optimism = validator.compute_penalty(candidate) + (count / max(row_count - count, 1)) ** 2
    if candidate.model.expr.get_leaves(LeafType.LEVEL):  # no enumerated form has a category
        return optimism
    return optimism + max(EVOLUTION_MARGIN - SAVED_NUMBER_CREDIT * max(saved_count, 0), 0)


def build_shortlist(front: ParetoFront, problem: Problem, executor: ThreadExecutor, is_final: bool) -> Shortlist:
    """`is_final` marks the problem whose equations are reported, as opposed to a fold that only scores them."""
    is_enumerable = problem.enumerate_short_forms and not problem.builder.policy.is_wide_family
    enumerated = find_enumerated_candidates(problem, is_final) if is_enumerable else []
    candidates = [*enumerated[1:], *enumerated[:1], *front.candidates]
    validator = Validator.from_problem(problem, [candidate.model for candidate in front.candidates])
    counts = np.array([_count_numbers(candidate, problem) for candidate in candidates])
    losses = compute_robust_losses([candidate.validation_predictions for candidate in candidates], validator)
    log_errors = 0.5 * np.log(losses.mean(axis=1))
    if enumerated:
        start = len(enumerated) - 1
        literature_margin = (1e9 if problem.is_literature_forced else LITERATURE_MARGIN) * enumerated[0].uses_literature
        margins = [
            (_compute_margin(candidate, counts[start] - count, validator) + literature_margin)
            * (candidate not in front.user_candidates)
            for candidate, count in zip(front.candidates, counts[start + 1 :])
        ]
        costs = (log_errors + NUMBER_PRICE * counts)[start:] + np.r_[0, margins]
        short = candidates[start + int(costs.argmin())]
        indices = select_pareto_points(counts, log_errors, MAX_FRONT_SIZE)
        lead = log_errors[candidates.index(short)] - log_errors[candidates.index(front.accurate)]
        is_matched = short is enumerated[0] and lead < ACCURATE_MARGIN and front.accurate not in front.user_candidates
        # The engine's formulas have not seen the literature, and are no more accurate for their extra numbers.
        if short.uses_literature or is_matched:
            front = replace(front, accurate=short)
        kept = {*(candidates[index] for index in indices), short, front.accurate, *front.user_candidates}
    else:
        # Without a composition there are no tables, and the accurate formula is already the smallest adequate one.
        has_composition = bool(problem.builder.dataset.glasses.components)
        short, kept = _select_from_front(front, validator, counts) if has_composition else front.accurate, {*candidates}
    order = sorted(range(len(candidates)), key=lambda index: (counts[index], candidates[index].size))
    return Shortlist({candidates[i]: int(counts[i]) for i in order if candidates[i] in kept}, short, front.accurate)
