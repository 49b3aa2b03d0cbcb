"""A formula as one array with a row per node in postfix order, so that a subtree is a slice.

A row holds the opcode, the column or weighting, and the node's values. Crossover therefore copies a table's entries,
and a child's fit starts from its parents' values. A `template` argument is a tree that determines the row width.
"""

import numpy as np

from symglass.core.arrays import FloatArray, IntArray
from symglass.expression.tree import Expr, make_number
from symglass.kernels.compilation import internal_kernel
from symglass.kernels.dispatch import ADD, ARITY, COLUMN, CONSTANT, MUL, NUMBER, TABLE
from symglass.kernels.program import Program, decode_postfix, link_program
from symglass.kernels.rng import mix_bits
from symglass.regression.design_matrix import DesignMatrixBuilder
from symglass.regression.model import Model

Tree = FloatArray
OP, SOURCE, VALUE = range(3)


@internal_kernel
def make_node(op: int, source: int, value: float, template: Tree) -> Tree:
    tree = np.empty((1, template.shape[1]))
    tree[0, OP], tree[0, SOURCE] = op, source
    for index in range(VALUE, template.shape[1]):
        tree[0, index] = value
    return tree


@internal_kernel
def make_scalar(value: float, template: Tree) -> Tree:
    return make_node(CONSTANT, 0, value, template)


@internal_kernel
def make_literal(value: float, template: Tree) -> Tree:
    return make_node(NUMBER, 0, value, template)


@internal_kernel
def _concatenate_trees(a: Tree, b: Tree, c: Tree) -> Tree:
    output, node = np.empty((len(a) + len(b) + len(c), a.shape[1])), 0
    for tree in (a, b, c):
        for row in range(len(tree)):
            for index in range(tree.shape[1]):
                output[node, index] = tree[row, index]
            node += 1
    return output


@internal_kernel
def make_binary(op: int, a: Tree, b: Tree) -> Tree:
    return _concatenate_trees(a, b, make_node(op, 0, 0.0, a))


@internal_kernel
def make_unary(op: int, a: Tree) -> Tree:
    return make_binary(op, a, a[:0])


@internal_kernel
def _find_subtree_start(tree: Tree, node: int) -> int:
    operand_count = ARITY[int(tree[node, OP])]
    while operand_count:
        node -= 1
        operand_count += ARITY[int(tree[node, OP])] - 1
    return node


@internal_kernel
def get_subtree(tree: Tree, node: int) -> Tree:
    return tree[_find_subtree_start(tree, node) : node + 1]


@internal_kernel
def replace_subtree(tree: Tree, node: int, replacement: Tree) -> Tree:
    return _concatenate_trees(tree[: _find_subtree_start(tree, node)], replacement, tree[node + 1 :])


@internal_kernel
def _count_values(tree: Tree, node: int, widths: IntArray) -> int:
    return widths[int(tree[node, SOURCE])] if tree[node, OP] == CONSTANT or tree[node, OP] == TABLE else 0


@internal_kernel
def unpack_tree(tree: Tree, widths: IntArray) -> tuple[Program, FloatArray]:
    op, source, offset = np.zeros(len(tree), np.int64), np.zeros(len(tree), np.int64), np.zeros(len(tree), np.int64)
    numbers, value_count = np.zeros(len(tree)), 0
    for node in range(len(tree)):
        op[node], source[node], offset[node] = int(tree[node, OP]), int(tree[node, SOURCE]), value_count
        numbers[node] = tree[node, VALUE]
        value_count += _count_values(tree, node, widths)
    theta = np.zeros(value_count)
    for node in range(len(tree)):
        for key in range(_count_values(tree, node, widths)):
            theta[offset[node] + key] = tree[node, VALUE + key]
    return link_program(op, source, offset, numbers), theta


@internal_kernel
def store_values(tree: Tree, program: Program, theta: FloatArray, widths: IntArray) -> None:
    for node in range(len(tree)):
        for key in range(_count_values(tree, node, widths)):
            tree[node, VALUE + key] = theta[program.offset[node] + key]


@internal_kernel
def hash_structure(program: Program) -> np.uint64:
    """Return a hash that ignores the values, and the operand order of sums and products."""
    hashes = np.zeros(len(program.op), np.uint64)
    for node in range(len(program.op)):
        op = program.op[node]
        total = op_hash = mix_bits(np.uint64(1 + op + 64 * program.source[node]))
        for index in range(ARITY[op]):
            operand = program.operands[node, index]
            if op in (ADD, MUL):
                total += hashes[operand] - op_hash if program.op[operand] == op else mix_bits(hashes[operand] ^ op_hash)
            else:
                total = mix_bits(total + hashes[operand])
        hashes[node] = total
    return mix_bits(hashes[len(hashes) - 1])


def to_model(tree: Tree, builder: DesignMatrixBuilder) -> Model:
    values: dict[str, FloatArray] = {}

    def decode_leaf(node: int) -> Expr:
        op, source = int(tree[node, OP]), int(tree[node, SOURCE])
        if op in (COLUMN, NUMBER):
            return builder.columns[source] if op == COLUMN else make_number(tree[node, VALUE])
        weighting, name = builder.weightings[source], f"fitted{len(values)}"
        values[name] = tree[node, VALUE : VALUE + len(builder.keys[weighting])].copy()
        return Expr(weighting.op, name=name, column=weighting.column)

    return Model(decode_postfix(tree[:, OP].astype(np.int64), decode_leaf), values)


def from_model(model: Model, builder: DesignMatrixBuilder) -> Tree:
    program, theta, _ = builder.compile_model(model)
    tree = np.zeros((len(program.op), VALUE + max(map(len, builder.keys.values()))))
    tree[:, OP], tree[:, SOURCE], tree[:, VALUE] = program.op, program.source, program.number
    for row, offset in zip(tree, program.offset):
        if row[OP] in (CONSTANT, TABLE):
            width = len(builder.keys[builder.weightings[int(row[SOURCE])]])
            row[VALUE : VALUE + width] = theta[offset : offset + width]
    return tree
