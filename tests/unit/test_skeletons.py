"""The batched solver of skeletons, compared with the formulas that they convert to."""

import numpy as np
import pytest

from symglass.expression.tree import Expr, LeafType
from symglass.regression.design_matrix import build_plain_matrix
from symglass.search.skeletons.batch import Batch, Trees
from symglass.search.skeletons.conversion import convert_skeleton
from symglass.search.skeletons.search import SkeletonSearch
from symglass.search.skeletons.skeleton import AFFINE, EXP, LOG, make_node

LEAVES = [Expr(LeafType.COLUMN, name=name) for name in "uv"]


def evaluate_model(model, x):
    values = dict(zip("uv", x)) | {name: value[0] for name, value in model.values.items()}
    return model.expr.evaluate(lambda leaf: values[leaf.name])


def create_search(x, y):
    def refit_model(model):
        return model, np.nan_to_num(np.std(evaluate_model(model, x) - y), nan=np.inf)

    return SkeletonSearch(LEAVES[: len(x)], build_plain_matrix(x.T, y), 9, refit_model, 0)


def test_converted_formulas_have_the_losses_of_the_batch():
    rng = np.random.default_rng(0)
    x = np.array([rng.uniform(300, 900, 40), rng.uniform(-1, 2, 40)])
    y = np.exp(-500 / x[0]) * (2 + x[1]) + rng.normal(0, 0.1, 40)
    search, binomial = create_search(x, y), make_node(LOG, [make_node(EXP, [make_node(0, exponent=1)])], -1)
    parent = make_node(AFFINE, [make_node(EXP, [binomial, make_node(1, exponent=1)])])
    roots = list(filter(search.neighborhood.is_valid, search.neighborhood.generate_neighbors(parent)))
    trees = Trees.from_roots(roots)
    batch = Batch(trees, search.rows)
    with np.errstate(all="ignore"):
        batch.initialize_weights(rng.uniform(0.2, 0.5, trees.kinds.shape), np.full(trees.kinds.shape, np.nan))
        losses = batch.minimize_losses(np.ones(len(roots)), 0)
        batch.solve_linear_weights()
    models = [convert_skeleton(*pair, LEAVES, search.references) for pair in zip(roots, batch.get_weights())]
    assert len(models) > 100
    assert [np.mean((evaluate_model(model, x) - y) ** 2) for model in models] == pytest.approx(losses, rel=1e-6)


@pytest.mark.parametrize(
    ("compute_law", "low", "high", "constant_count"),
    [
        (lambda u: 2.1 + 3100 / u * np.exp(1100 / u), 800, 1800, 3),
        (lambda u: 0.1 + 2.2 * np.exp(-(((u - 611) / 17) ** 2)), 560, 660, 4),
        (lambda u: 3.1 * u / (1 + 0.4 * u**2), -2, 5, 2),
    ],
)
def test_search_stops_at_the_exact_law(compute_law, low, high, constant_count):
    x = np.random.default_rng(0).uniform(low, high, (1, 100))
    search = create_search(x, compute_law(x[0]))
    for _ in range(20):
        if search.remaining_steps:
            search.run_step()
    model, new_x = search.build_models(1)[0], np.linspace(low, 1.2 * high, 50)
    assert not search.remaining_steps
    assert len(model.values) == constant_count
    assert evaluate_model(model, [new_x]) == pytest.approx(compute_law(new_x), rel=1e-6)
