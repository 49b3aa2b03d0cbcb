"""Choosing the two equations of a wide family among its gated forms and an engine's front."""

from itertools import filterfalse

import numpy as np

from symglass.search.protocol import Problem
from symglass.search.sparse_gates.search import MAX_SHORT_NUMBERS
from symglass.selection.shortlist import Shortlist
from symglass.selection.validator import Candidate

# These multiply the error of an engine's formula with fewer numbers than the gated one, in each of the two selections.
SHORT_FORMULA_ERROR_FACTOR, ACCURATE_FORMULA_ERROR_FACTOR = 0.95, 1.1
LARGER_FORMULA_ERROR_FACTOR = 1.25  # for one with at least as many
# With more tables, a fold's refit retains much of what they learned from its validation rows.
MAX_VALIDATED_TABLE_COUNT, MANY_TABLES_ERROR_FACTOR = 2, 2.0


def add_to_shortlist(
    shortlist: Shortlist, candidates: list[Candidate], user_candidates: list[Candidate], problem: Problem
) -> Shortlist:
    """Select among the gated `candidates`, unless an engine's formula validates better, as an exact law does."""
    y = problem.builder.dataset.y[problem.train_indices]
    counts = shortlist.number_counts | {candidate: candidate.coefficient_count for candidate in candidates}
    errors = {entry: float(np.abs(entry.validation_predictions - y).mean()) for entry in counts}
    for entry in shortlist.candidates:
        errors[entry] *= MANY_TABLES_ERROR_FACTOR if entry.model.table_count > MAX_VALIDATED_TABLE_COUNT else 1

    def select_candidate(max_count: float, smaller_formula_factor: float) -> Candidate:
        entries = [entry for entry in counts if counts[entry] <= max_count] or [shortlist.short]
        gated_count = max((counts[entry] for entry in entries if entry in candidates), default=np.inf)
        factors = [smaller_formula_factor if counts[e] < gated_count else LARGER_FORMULA_ERROR_FACTOR for e in entries]
        costs = [errors[entry] * (1 if entry in candidates else factor) for entry, factor in zip(entries, factors)]
        return entries[int(np.argmin(costs))]

    short = select_candidate(MAX_SHORT_NUMBERS, SHORT_FORMULA_ERROR_FACTOR)
    accurate = select_candidate(np.inf, ACCURATE_FORMULA_ERROR_FACTOR)

    def is_dominated(entry: Candidate) -> bool:
        is_required = entry in (short, accurate, *candidates, *user_candidates)
        return not is_required and any(counts[e] <= counts[entry] and errors[e] < errors[entry] for e in counts)

    entries = sorted(filterfalse(is_dominated, counts), key=counts.__getitem__)
    return Shortlist({entry: counts[entry] for entry in entries}, short, accurate)
