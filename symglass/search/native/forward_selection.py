"""Forward selection: extending the additive model by one or two tables per step.

On a large dataset it takes about a second, and its final models are about as accurate as those of evolution.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from symglass.core.arrays import FloatArray
from symglass.expression.tree import Expr, LeafType, make_constant, make_number, make_operation
from symglass.regression.model import Model
from symglass.search.native.generation import Offspring
from symglass.search.native.state import SearchState
from symglass.search.protocol import SearchStep

ForwardStep = tuple[str, str]  # the operator that joins a term to the model, and the term's type
RATIO, CENTERED_RATIO = ("div", "table"), ("div", "centered_table")
HYPERBOLAS: list[ForwardStep] = [("add", "hyperbola"), ("sub", "hyperbola")]
SIGMOIDS: list[ForwardStep] = [("add", "sigmoid"), ("sub", "sigmoid")]
DEFAULT_SEQUENCES = [[RATIO, *HYPERBOLAS * 3], [RATIO, *SIGMOIDS * 3]]
MIN_COMPLETE_TABLE_COUNT = 4  # a sequence that a constraint stopped earlier is not worth repeating

_TABLE = Expr(LeafType.AVG, name="table")
_LORENTZIAN_DIVISOR = make_operation("add", make_number(1), make_operation("square", _TABLE))
# A gate divides a second table, which limits that table to a region. The quotient is bounded for any composition.
GATES = {
    "root_lorentzian": make_operation("sqrt", _LORENTZIAN_DIVISOR),
    "lorentzian": _LORENTZIAN_DIVISOR,
    "logistic": make_operation("add", make_number(1), make_operation("exp", _TABLE)),
}


def draw_gated_sequences(use_sharp_gates: bool, rng: np.random.Generator) -> list[list[ForwardStep]]:
    """Return two sequences that end with eight tables. They are random, because the best form varies by dataset."""
    gates = ["root_lorentzian"] * 3 + ["lorentzian", "logistic"] * use_sharp_gates
    blocks: list[list[ForwardStep]] = [*([("add", gate)] for gate in gates), HYPERBOLAS, HYPERBOLAS]
    a, b = ([step for i in rng.permutation(len(blocks))[:3] for step in blocks[i]] for _ in range(2))
    return [[CENTERED_RATIO, *a], [CENTERED_RATIO, *b] if rng.random() < 0.5 else [*b, HYPERBOLAS[0]]]


def choose_sequences(state: SearchState) -> list[list[ForwardStep]]:
    if not state.policy.gated_forward_selection:
        return DEFAULT_SEQUENCES
    return draw_gated_sequences(len(state.matrix.y) >= state.policy.min_rows_for_sharp_gates, state.rng)


def _draw_term(term_type: str, width: int, y_std: float, rng: np.random.Generator) -> Model:
    """Return a term whose initial values have little effect on the model."""
    if term_type in GATES:
        values = {"table": rng.normal(0, 1.5, width), "amplitude": np.zeros(width)}
        return Model(make_operation("div", Expr(LeafType.AVG, name="amplitude"), GATES[term_type]), values)
    if term_type == "hyperbola":
        values = {"table": rng.normal(0, 0.3 * y_std, width), "scale": np.array([(0.1 * y_std) ** 2])}
        radicand = make_operation("add", make_operation("square", _TABLE), make_constant("scale"))
        return Model(make_operation("sqrt", radicand), values)
    if term_type == "sigmoid":
        values = {"table": rng.normal(0, 2, width), "scale": np.array([0.1 * y_std])}
        return Model(make_operation("div", make_constant("scale"), GATES["logistic"]), values)
    return Model(_TABLE, {"table": np.ones(width)})


def extend_model(model: Model, step: ForwardStep, width: int, y: FloatArray, rng: np.random.Generator) -> Model:
    term = _draw_term(step[1], width, float(y.std()), rng)
    expr, values = make_operation(step[0], model.expr, term.expr), {**model.values, **term.values}
    if step == CENTERED_RATIO and model.expr.op == LeafType.AVG:
        # Without an intercept, the numerator must contain the divisor times the mean of y, which shrinkage prevents.
        values |= {model.expr.name: values[model.expr.name] - y.mean(), "intercept": np.array([y.mean()])}
        expr = make_operation("add", make_constant("intercept"), expr)
    return Model(expr, values)


def run_forward_selection(
    state: SearchState, base: Offspring, sequences: Sequence[Sequence[ForwardStep]], align_ends: bool = False
) -> Iterator[SearchStep]:
    """Apply `sequences` to `base` in parallel. A sequence stops at a step that violates a constraint.

    With `align_ends`, shorter sequences start later, so that the slow final steps run concurrently.
    """
    is_gated, width = state.policy.gated_forward_selection, len(state.builder.dataset.glasses.components)
    fits = dict.fromkeys(range(len(sequences)), base_fit) if (base_fit := state.decode_fit(base)) else {}
    queues = {i: list(sequences[i]) for i in fits}
    for remaining_count in range(max(map(len, sequences)), 0, -1):
        indices = [i for i, queue in queues.items() if len(queue) >= (remaining_count if align_ends else 1)]
        models = [extend_model(fits[i].model, queues[i].pop(0), width, state.matrix.y, state.rng) for i in indices]
        # An intermediate gated model only initializes the next step, so its fit can stop early.
        arguments = [(model, is_gated and bool(queues[i])) for i, model in zip(indices, models)]
        tasks = state.executor.submit_all(lambda pair: state.fit_model(*pair), arguments)
        if is_final_gated_step := is_gated and remaining_count == 1:
            # Some fits are much slower than the others, so a concurrent generation uses the idle threads.
            state.finish_generation()
            state.start_generation()
        batches = [task.result() for task in tasks]
        for i, offspring in zip(indices, batches):
            if fit := state.decode_fit(offspring):
                fits[i] = fit
            else:
                queues[i].clear()
        if is_final_gated_step:
            losses = [fit.loss for fit in fits.values() if fit.model.table_count >= MIN_COMPLETE_TABLE_COUNT]
            state.forward_loss = min([state.forward_loss, *losses])
        yield state.add_offspring(batches)
