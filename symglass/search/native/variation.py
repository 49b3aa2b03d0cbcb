"""Mutation and crossover.

Most mutations add a subtree that is initially small or neutral, so that the child's fit starts from its parent's
loss. New constants are scaled to the data, which therefore need not be standardized.
"""

from typing import NamedTuple

import numpy as np

from symglass.core.arrays import FloatArray, IntArray
from symglass.kernels import dispatch
from symglass.kernels.compilation import internal_kernel, kernel
from symglass.kernels.dispatch import ADD, COLUMN, CONSTANT, DIV, EXP, LOG, MUL, POW, SQRT, SQUARE, TABLE
from symglass.kernels.evaluator import evaluate_program
from symglass.kernels.program import DesignMatrix
from symglass.kernels.rng import RngState, draw_integer, draw_uniform, draw_weighted_index
from symglass.search.native import genome
from symglass.search.native.genome import OP, SOURCE, VALUE, Tree, make_binary, make_node, make_scalar, make_unary

NEW_TERM_SCALE = 0.1  # relative to the standard deviation of the subtree that the term is added to
# Sentinel SOURCE values of a constant that `_resolve_constants` computes from its sibling.
DEFERRED_SCALE, DEFERRED_OFFSET = -1, -2


class PrimitiveSet(NamedTuple):
    """The distribution of new nodes."""

    rng: RngState
    unary_ops: IntArray
    binary_ops: IntArray
    cumulative_column_weights: FloatArray
    table_probability: float  # the probability that a new leaf is a fitted table
    weighting_count: int  # the number of table types


@internal_kernel
def _draw_normal(rng: RngState) -> float:
    """Approximate a standard normal variate with a sum of three uniform variates."""
    return 2.0 * (draw_uniform(rng) + draw_uniform(rng) + draw_uniform(rng) - 1.5)


@internal_kernel
def _draw_sign(rng: RngState) -> float:
    return 1.0 if draw_uniform(rng) < 0.5 else -1.0


@internal_kernel
def _compute_mean_and_std(values: FloatArray) -> tuple[float, float]:
    """Return the moments of `values`. If they are constant, their magnitude replaces the standard deviation."""
    mean = variance = 0.0
    for value in values:
        mean += value / len(values)
    for value in values:
        variance += (value - mean) ** 2 / len(values)
    return mean, np.sqrt(variance) if variance > 1e-20 * mean * mean else abs(mean)


@internal_kernel
def _compute_moments(sample: DesignMatrix, tree: Tree) -> tuple[float, float]:
    program, theta = genome.unpack_tree(tree, sample.weightings.width)
    return _compute_mean_and_std(evaluate_program(program, theta, sample))


@internal_kernel
def _scale_tree(tree: Tree, rms: float) -> Tree:
    """Scale `tree` so that its root mean square is `abs(rms)` and its mean has the sign of `rms`."""
    return make_binary(MUL, tree, make_node(CONSTANT, DEFERRED_SCALE, rms, tree))


@internal_kernel
def _standardize_tree(tree: Tree, mean: float, std: float) -> Tree:
    centered_tree = make_binary(ADD, tree, make_node(CONSTANT, DEFERRED_OFFSET, 0.0, tree))
    return make_binary(ADD, _scale_tree(centered_tree, std), make_scalar(mean, tree))


@internal_kernel
def _resolve_constants(sample: DesignMatrix, tree: Tree) -> Tree:
    """Compute the deferred constants, which depend on the values of their siblings on `sample`."""
    for node in range(len(tree)):
        if tree[node, SOURCE] < 0:
            mean, std = _compute_moments(sample, genome.get_subtree(tree, node - 1))
            factor = tree[node, VALUE] / np.hypot(mean, std) * (-1.0 if mean < -1e-6 * std else 1.0)
            tree[node, VALUE], tree[node, SOURCE] = factor if tree[node, SOURCE] == DEFERRED_SCALE else -mean, 0
    return tree


@internal_kernel
def _draw_table(primitives: PrimitiveSet, mean: float, std: float, template: Tree) -> Tree:
    table = make_node(TABLE, 1 + draw_integer(primitives.rng, primitives.weighting_count), mean, template)
    for index in range(VALUE, template.shape[1]):
        table[0, index] += std * _draw_normal(primitives.rng)
    return table


@internal_kernel
def _draw_column(primitives: PrimitiveSet, template: Tree) -> Tree:
    return make_node(COLUMN, draw_weighted_index(primitives.rng, primitives.cumulative_column_weights), 0.0, template)


@internal_kernel
def _draw_leaf(primitives: PrimitiveSet, template: Tree) -> Tree:
    is_table = draw_uniform(primitives.rng) < primitives.table_probability
    return _draw_table(primitives, 1.0, 0.0, template) if is_table else _draw_column(primitives, template)


@internal_kernel
def _draw_argument(primitives: PrimitiveSet, template: Tree, op: int) -> Tree:
    """Return a non-constant operand for `op`, with a magnitude near 1."""
    rng, is_positive = primitives.rng, dispatch.POSITIVE_OPERAND[op] == 0
    if draw_uniform(rng) < primitives.table_probability:
        return _draw_table(primitives, 1.0 if is_positive else 0.0, 0.15 if is_positive else 1.0, template)
    column = _draw_column(primitives, template)
    if draw_uniform(rng) < 0.25:
        column = make_binary(MUL if draw_uniform(rng) < 0.5 else DIV, column, _draw_column(primitives, template))
    variate = draw_uniform(rng)
    if variate < 0.2:
        return column
    if variate < 0.6 or is_positive:
        return _scale_tree(column, np.exp(_draw_normal(rng)) * (1.0 if is_positive else _draw_sign(rng)))
    return _standardize_tree(column, _draw_normal(rng), _draw_sign(rng) * np.exp(0.7 * _draw_normal(rng)))


@internal_kernel
def _draw_function(primitives: PrimitiveSet, template: Tree) -> Tree:
    op = primitives.unary_ops[draw_integer(primitives.rng, len(primitives.unary_ops))]
    if op not in (SQRT, LOG) or draw_uniform(primitives.rng) < 0.3:
        return make_unary(op, _draw_argument(primitives, template, op))
    # A hyperbola or a softplus function, which has a smooth transition between two linear asymptotes.
    inner_op = SQUARE if op == SQRT else EXP
    inner_tree = make_unary(inner_op, _draw_argument(primitives, template, inner_op))
    offset = make_scalar(0.1, template) if op == SQRT else genome.make_literal(1.0, template)
    return make_unary(op, make_binary(ADD, inner_tree, offset))


@internal_kernel
def _draw_term(primitives: PrimitiveSet, donor: Tree) -> Tree:
    rng, variate = primitives.rng, draw_uniform(primitives.rng)
    if variate < 0.3:
        return _draw_leaf(primitives, donor)
    if variate < 0.45:
        is_product, leaf = draw_uniform(rng) < 0.5, _draw_leaf(primitives, donor)
        if not is_product:
            return make_binary(DIV, leaf, _draw_leaf(primitives, donor))
        if draw_uniform(rng) < primitives.table_probability:
            return make_binary(MUL, leaf, _draw_argument(primitives, donor, MUL))
        return make_binary(MUL, leaf, _draw_column(primitives, donor))
    if variate < 0.6 or not len(primitives.unary_ops):
        return genome.get_subtree(donor, draw_integer(rng, len(donor)))
    function = _draw_function(primitives, donor)
    return make_binary(MUL, _draw_leaf(primitives, donor), function) if variate < 0.7 else function


@internal_kernel
def _apply_insert_mutation(primitives: PrimitiveSet, tree: Tree, donor: Tree, mean: float, std: float) -> Tree:
    """Return a tree with more coefficients than `tree` and nearly the same value."""
    rng, variate = primitives.rng, draw_uniform(primitives.rng)
    if variate < 0.5:
        term = _scale_tree(_draw_term(primitives, donor), NEW_TERM_SCALE * std * _draw_sign(rng))
        return make_binary(ADD, tree, term)
    if variate < 0.55:
        return make_binary(ADD, tree, make_scalar(0.01 * std, tree))
    if variate < 0.66:
        constant = make_scalar(1.0, tree)
        return make_binary(MUL, constant, tree if variate < 0.6 else make_binary(POW, tree, constant))
    if draw_uniform(rng) < primitives.table_probability:
        factor = _draw_table(primitives, 1.0, 0.0, tree)
    else:
        term = _scale_tree(_draw_term(primitives, donor), NEW_TERM_SCALE * min(1.0, std / abs(mean)) * _draw_sign(rng))
        is_exponential = draw_uniform(rng) < 0.2
        factor = make_unary(EXP, term) if is_exponential else make_binary(ADD, genome.make_literal(1.0, tree), term)
    return make_binary(MUL if draw_uniform(rng) < 0.5 else DIV, tree, factor)


@internal_kernel
def _apply_subtree_mutation(primitives: PrimitiveSet, tree: Tree, donor: Tree, mean: float, std: float) -> Tree:
    """Return a replacement for `tree`, which is usually scaled to match its `mean` and `std`."""
    rng, variate = primitives.rng, draw_uniform(primitives.rng)
    if variate < 0.4:
        op = primitives.binary_ops[draw_integer(rng, len(primitives.binary_ops))]
        operand = _draw_term(primitives, donor) if draw_uniform(rng) < 0.3 else _draw_leaf(primitives, tree)
        replacement = make_binary(op, tree, operand) if draw_uniform(rng) < 0.75 else make_binary(op, operand, tree)
    elif variate < 0.65 and len(primitives.unary_ops):
        op = primitives.unary_ops[draw_integer(rng, len(primitives.unary_ops))]
        if draw_uniform(rng) < 0.5:
            replacement = make_unary(op, tree)
        else:
            replacement = make_unary(op, _scale_tree(tree, np.exp(0.5 * _draw_normal(rng)) * _draw_sign(rng)))
    elif variate < 0.8:
        replacement = genome.get_subtree(donor, draw_integer(rng, len(donor)))
    else:
        replacement = _draw_term(primitives, donor)
    if draw_uniform(rng) < 0.3:
        return replacement
    if draw_uniform(rng) < 0.7:
        return _scale_tree(replacement, np.hypot(mean, std) * (1.0 if mean >= 0.0 else -1.0))
    return _standardize_tree(replacement, mean, std * _draw_sign(rng))


@internal_kernel
def _apply_shrink_mutation(primitives: PrimitiveSet, tree: Tree, mean: float) -> Tree:
    rng, variate = primitives.rng, draw_uniform(primitives.rng)
    if len(tree) > 1 and variate < 0.5:
        subtree = genome.get_subtree(tree, len(tree) - 2 if variate < 0.15 else draw_integer(rng, len(tree) - 1))
        return subtree if draw_uniform(rng) < 0.6 else _scale_tree(subtree, mean)
    if tree[len(tree) - 1, OP] == CONSTANT:
        return genome.make_literal(0.0 if variate < 0.5 else np.sign(mean), tree)
    is_table = draw_uniform(rng) < 0.5 * primitives.table_probability
    return _draw_table(primitives, mean, 0.0, tree) if is_table else make_scalar(mean, tree)


@internal_kernel
def _apply_point_mutation(primitives: PrimitiveSet, tree: Tree) -> Tree:
    """Replace the root of `tree` with a node of the same arity."""
    rng, op, root = primitives.rng, int(tree[len(tree) - 1, OP]), len(tree) - 1
    if op == CONSTANT and draw_uniform(rng) < primitives.table_probability:
        return _draw_table(primitives, tree[root, VALUE], 0.0, tree)
    if op == CONSTANT:
        return make_scalar(tree[root, VALUE] * np.exp(_draw_normal(rng)) * _draw_sign(rng), tree)
    if op <= TABLE:
        has_columns = len(primitives.cumulative_column_weights) > 0
        return _draw_column(primitives, tree) if has_columns else _draw_leaf(primitives, tree)
    opcodes, mutant = primitives.unary_ops if dispatch.ARITY[op] == 1 else primitives.binary_ops, tree.copy()
    if len(opcodes):
        mutant[root, OP] = opcodes[draw_integer(rng, len(opcodes))]
    return mutant


@kernel
def mutate_tree(primitives: PrimitiveSet, sample: DesignMatrix, tree: Tree, donor: Tree) -> Tree:
    """Mutate a random subtree of `tree`. `donor` supplies subtrees for crossover, and `sample` scales constants."""
    rng, variate = primitives.rng, draw_uniform(primitives.rng)
    node = len(tree) - 1 if draw_uniform(rng) < (0.35 if variate < 0.65 else 0.0) else draw_integer(rng, len(tree))
    subtree = genome.get_subtree(tree, node)
    mean, std = _compute_moments(sample, subtree)
    if variate < 0.4:
        replacement = _apply_insert_mutation(primitives, subtree, donor, mean, std)
    elif variate < 0.65:
        replacement = _apply_subtree_mutation(primitives, subtree, donor, mean, std)
    elif variate < 0.87:
        replacement = _apply_shrink_mutation(primitives, subtree, mean)
    else:
        replacement = _apply_point_mutation(primitives, subtree)
    return _resolve_constants(sample, genome.replace_subtree(tree, node, replacement))
