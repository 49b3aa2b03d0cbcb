"""Rewrite rules that shorten a tree without changing its value. A rule that does not apply returns an empty tree."""

import numpy as np

from symglass.core.arrays import IntArray
from symglass.kernels import dispatch
from symglass.kernels.compilation import as_runtime_int, internal_kernel, kernel
from symglass.kernels.constraints import find_scale_absorbers
from symglass.kernels.dispatch import ADD, CONSTANT, DIV, EXP, LOG, MUL, NEG, NUMBER, SQRT, SQUARE, SUB, TABLE
from symglass.kernels.program import Program
from symglass.search.native import genome
from symglass.search.native.genome import OP, SOURCE, VALUE, Tree, get_subtree, replace_subtree


@internal_kernel
def _absorb_factor(tree: Tree, program: Program, absorbers: IntArray, root: int, root_factor: float) -> bool:
    """Multiply the subtree at `root` by scaling its fitted values. Return False if they cannot absorb the sign."""
    factors = np.zeros(root + 1)
    factors[root], is_absorbed = root_factor, True
    for node in range(root, -1, -1):
        op, a, b, factor = program.op[node], program.operands[node, 0], program.operands[node, 1], factors[node]
        if factor == 0.0:
            continue
        if op in (CONSTANT, TABLE):
            for index in range(VALUE, tree.shape[1]):
                tree[node, index] *= factor
        elif op in (ADD, SUB):
            factors[a] = factors[b] = factor
        elif op in (MUL, DIV) and absorbers[a] < 0:
            factors[b] = factor if op == MUL else 1.0 / factor
        else:
            factors[a] = np.sqrt(abs(factor)) if op == SQUARE else factor * factor if op == SQRT else factor
            is_absorbed &= factor > 0.0 or (op != SQUARE and op != SQRT)
    return is_absorbed


@internal_kernel
def _find_offset_leaf(program: Program, root: int) -> tuple[int, float]:
    """Return a term of the sum at `root` and its sign. Prefer a table, then a constant, then a number."""
    signs, leaf = np.zeros(root + 1), -1
    signs[root] = 1.0
    for node in range(root, -1, -1):
        op, a, b = program.op[node], program.operands[node, 0], program.operands[node, 1]
        if signs[node] == 0.0:
            continue
        if op in (ADD, SUB):
            signs[a], signs[b] = signs[node], signs[node] if op == ADD else -signs[node]
        elif op == TABLE or (op in (CONSTANT, NUMBER) and (leaf < 0 or program.op[leaf] == NUMBER)):
            leaf = node
    return leaf, signs[leaf]


@internal_kernel
def _merge_offsets(tree: Tree, program: Program, node: int) -> Tree:
    """Rewrite c + avg(a) and 1 + avg(a) as avg(a), which is valid because the weights sum to 1."""
    a, a_sign = _find_offset_leaf(program, program.operands[node, 0])
    b, b_sign = _find_offset_leaf(program, program.operands[node, 1])
    if a < 0 or b < 0 or (program.op[a] == TABLE == program.op[b] and tree[a, SOURCE] != tree[b, SOURCE]):
        return tree[:0]
    destination, source = (b, a) if program.op[b] == TABLE and program.op[a] != TABLE else (a, b)
    if program.op[destination] != TABLE and NUMBER in (program.op[a], program.op[b]):
        return tree[:0]
    sign = a_sign * b_sign * (1.0 if program.op[node] == ADD else -1.0)
    for index in range(VALUE, tree.shape[1]):
        tree[destination, index] += sign * tree[source, index if program.op[source] == TABLE else VALUE]
    return replace_subtree(tree, source, genome.make_literal(0.0, tree))


@internal_kernel
def _merge_scales(tree: Tree, program: Program, absorbers: IntArray, node: int) -> Tree:
    """Rewrite c*avg(a) as avg(a), and normalize avg(a)/avg(b) so that the first entry of b is 1."""
    op, a, b = program.op[node], program.operands[node, 0], program.operands[node, 1]
    if absorbers[a] < 0 or absorbers[b] < 0:
        return tree[:0]
    source, destination = (a, b) if program.op[a] == CONSTANT else (b, a)
    leaf = absorbers[source]
    if program.op[leaf] == TABLE and abs(abs(tree[leaf, VALUE]) - 1.0) < 1e-12:
        return tree[:0]
    # Doubling a copy measures the degree of `source` in `leaf`.
    new_tree = tree.copy()
    _absorb_factor(new_tree, program, absorbers, source, 2.0)
    magnitude = abs(tree[leaf, VALUE]) ** (np.log(2.0) / np.log(new_tree[leaf, VALUE] / tree[leaf, VALUE]))
    if not 1e-100 < magnitude < 1e100:
        return tree[:0]
    for factor in (magnitude * np.sign(tree[leaf, VALUE]), magnitude):
        new_tree = tree.copy()
        is_absorbed = _absorb_factor(new_tree, program, absorbers, source, 1.0 / factor)
        if is_absorbed and _absorb_factor(
            new_tree, program, absorbers, destination, factor if op == MUL else 1 / factor
        ):
            new_tree[leaf, VALUE] = np.sign(new_tree[leaf, VALUE])
            new_tree[leaf, OP] = NUMBER if program.op[leaf] == CONSTANT else TABLE
            return new_tree
    return tree[:0]


@internal_kernel
def _merge_power(tree: Tree, program: Program, absorbers: IntArray, node: int) -> Tree:
    """Rewrite sqrt(exp(avg(a))) and exp(avg(a))^2 as exp(avg(a))."""
    operand = program.operands[node, 0]
    if program.op[operand] != EXP or absorbers[operand - 1] < 0:
        return tree[:0]
    _absorb_factor(tree, program, absorbers, operand - 1, 0.5 if program.op[node] == SQRT else 2.0)
    return replace_subtree(tree, node, get_subtree(tree, operand))


@internal_kernel
def _is_number(tree: Tree, node: int, value: float) -> bool:
    return tree[node, OP] == NUMBER and tree[node, VALUE] == value


@internal_kernel
def _fold_constants(tree: Tree, program: Program, node: int) -> Tree:
    values = np.zeros((3, 1))
    for index in range(dispatch.ARITY[program.op[node]]):
        operand = program.operands[node, index]
        if program.op[operand] > CONSTANT:
            return tree[:0]
        values[index, 0] = tree[operand, VALUE]
    a, b, y = as_runtime_int(0), as_runtime_int(1), as_runtime_int(2)
    dispatch.apply_operator(program.op[node], values, y, a, b, b, as_runtime_int(1))
    return replace_subtree(tree, node, genome.make_scalar(values[y, 0], tree))


@internal_kernel
def _remove_identity(tree: Tree, program: Program, node: int) -> Tree:
    op, a, b = program.op[node], program.operands[node, 0], program.operands[node, 1]
    if dispatch.ARITY[op] == 1:
        pair = op, program.op[a]
        if pair == (LOG, EXP) or pair == (EXP, LOG) or pair == (SQUARE, SQRT) or pair == (NEG, NEG):
            return replace_subtree(tree, node, get_subtree(tree, a - 1))
        return replace_subtree(tree, a, get_subtree(tree, a - 1)) if pair == (SQUARE, NEG) else tree[:0]
    if op in (ADD, SUB) or op in (MUL, DIV):
        identity = 0.0 if op in (ADD, SUB) else 1.0
        if _is_number(tree, b, identity):
            return replace_subtree(tree, node, get_subtree(tree, a))
        if _is_number(tree, a, identity) and op in (ADD, MUL):
            return replace_subtree(tree, node, get_subtree(tree, b))
        if op in (SUB, MUL) and _is_number(tree, a, 0.0 if op == SUB else -1.0):
            return replace_subtree(tree, node, genome.make_unary(NEG, get_subtree(tree, b)))
    if op in (ADD, SUB) and program.op[b] == NEG:
        tree[node, OP] = ADD + SUB - op
        return replace_subtree(tree, b, get_subtree(tree, b - 1))
    return tree[:0]


@kernel
def simplify_tree(tree: Tree, widths: IntArray) -> Tree:
    """Apply the first applicable rule repeatedly, until none applies."""
    tree = tree.copy()
    for _ in range(2 * len(tree)):
        program, new_tree = genome.unpack_tree(tree, widths)[0], tree[:0]
        absorbers = find_scale_absorbers(program)
        for node in range(len(tree)):
            op = program.op[node]
            if op > TABLE:
                new_tree = _fold_constants(tree, program, node)
                if not len(new_tree):
                    new_tree = _remove_identity(tree, program, node)
                if not len(new_tree) and op in (ADD, SUB):
                    new_tree = _merge_offsets(tree, program, node)
                if not len(new_tree) and op in (MUL, DIV):
                    new_tree = _merge_scales(tree, program, absorbers, node)
                if not len(new_tree) and op in (SQRT, SQUARE):
                    new_tree = _merge_power(tree, program, absorbers, node)
                if len(new_tree):
                    break
        if not len(new_tree):
            break
        tree = new_tree
    return tree
