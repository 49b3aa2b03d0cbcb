"""The stages that `LARGE_DATASET_POLICY` enables: gated forward selection, probes and the final fit."""

import numpy as np
import pytest
from helpers import read_test_dataset
from regression_helpers import (
    LARGE_COMPONENTS,
    compute_large_linear_tg,
    compute_rmse,
    make_matrix_builder,
    simulate_large_dataset,
)

from symglass.discovery.library import build_library
from symglass.expression.tree import Expr, LeafType, make_constant, make_operation
from symglass.kernels.constraints import satisfies_constraints
from symglass.kernels.least_squares import SolverOptions
from symglass.regression.final_fit import refit_on_all_rows
from symglass.regression.fitting import predict_model
from symglass.regression.model import Model
from symglass.regression.probes import build_probes
from symglass.search.native.forward_selection import draw_gated_sequences, extend_model


@pytest.fixture(scope="module")
def dataset():
    return read_test_dataset(simulate_large_dataset(compute_large_linear_tg, seed=3), "Tg")


def add_name_suffix(model, suffix):
    expr = model.expr.substitute(lambda leaf: Expr(leaf.op, name=f"{leaf.name}{suffix}") if leaf.name else leaf)
    return Model(expr, {f"{name}{suffix}": values for name, values in model.values.items()})


def apply_forward_steps(steps, y, rng):
    model = Model(Expr(LeafType.AVG, name="base"), {"base": np.full(len(LARGE_COMPONENTS), y.mean())})
    for index, step in enumerate(steps):
        model = add_name_suffix(extend_model(model, step, len(LARGE_COMPONENTS), y, rng), index)
    return model


def test_gated_sequences_end_with_eight_tables_and_at_most_forty_nodes():
    rng, y = np.random.default_rng(0), np.arange(10.0)
    models = [apply_forward_steps(steps, y, rng) for _ in range(100) for steps in draw_gated_sequences(True, rng)]
    assert {model.table_count for model in models} == {8}
    assert max(model.expr.node_count for model in models) <= 40


@pytest.mark.parametrize(("rate", "is_valid"), [(10.0, True), (100.0, False)])
def test_probes_reject_divergence_beyond_the_range_of_a_minor_component(rate, is_valid):
    frame = simulate_large_dataset(compute_large_linear_tg, seed=5)
    frame["SiO2"], frame["WO3"] = frame["SiO2"] + 0.95 * frame["WO3"], 0.05 * frame["WO3"]
    dataset = read_test_dataset(frame, "Tg")
    model = Model(build_library(dataset).parse_formula("700 + exp(k*x(WO3))"), {"k": np.array([rate])})
    builder = make_matrix_builder(dataset, [model])
    probes = build_probes(builder, np.arange(len(dataset)), {})
    assert predict_model(model, builder, builder.build_matrix()).max() < dataset.y.max()
    assert satisfies_constraints(*builder.compile_model(model)[:2], probes) == is_valid


def test_final_fit_does_not_round_a_redundant_parameter_if_terms_cancel(dataset):
    denominator = make_operation("add", make_constant("c"), make_operation("exp", Expr(LeafType.AVG, name="b")))
    entries = np.linalg.lstsq(dataset.glasses.fractions, dataset.y)[0]
    values = {"a": 1e-9 * entries, "c": np.array([1e-9 - np.exp(0.5)]), "b": np.full(len(entries), 0.5)}
    model = Model(make_operation("div", Expr(LeafType.AVG, name="a"), denominator), values)
    builder = make_matrix_builder(dataset, [model])
    model = model.with_free_mask(np.arange(len(model.theta)) != len(entries) + 1)
    final_model = refit_on_all_rows(
        model, builder, SolverOptions(is_robust=True, shrinkage=3.0, reject_poles=False), None
    )
    rmse = compute_rmse(predict_model(final_model, builder, builder.build_matrix()), dataset.y)
    assert rmse < 1.2 * np.std(dataset.glasses.fractions @ entries - dataset.y)
