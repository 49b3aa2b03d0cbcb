"""One task of a generation: create children from the archive, fit them, and return those that improve it."""

from typing import NamedTuple

import numpy as np

from symglass.core.arrays import BoolArray, FloatArray, IntArray
from symglass.kernels import constraints
from symglass.kernels.compilation import internal_kernel, kernel
from symglass.kernels.cross_validation import compute_validation_loss
from symglass.kernels.dispatch import COLUMN, TABLE
from symglass.kernels.least_squares import SolverOptions, minimize_loss
from symglass.kernels.program import DesignMatrix, Program
from symglass.kernels.rng import RngState, draw_uniform, draw_weighted_index
from symglass.search.native.genome import Tree, hash_structure, store_values, unpack_tree
from symglass.search.native.rewrite_rules import simplify_tree
from symglass.search.native.variation import PrimitiveSet, mutate_tree

MAX_TABLES = 8
MAX_FITS = 4096
MAX_OFFSPRING = 64
MAX_FITS_PER_STRUCTURE = 3  # more than 1, because the result of a fit depends on its initial values
VARIATION_WORK = 8_000.0


class ParentPool(NamedTuple):
    nodes: Tree  # the concatenated trees
    start: IntArray
    cumulative_weights: FloatArray


class SearchContext(NamedTuple):
    matrix: DesignMatrix
    operator_mask: BoolArray  # by opcode
    requirement_masks: BoolArray  # [requirement, column]: a formula must use a column of each requirement
    fold_ids: IntArray  # by row
    fold_count: int  # 1 if formulas are ranked by their training loss
    dimensions: constraints.Dimensions
    max_nodes: int
    max_coefficients: int
    solver_options: SolverOptions
    sample: DesignMatrix  # a subsample of the rows, for scaling new constants
    probes: constraints.Probes


class ArchiveSnapshot(NamedTuple):
    """The archive's state for a generation. Tasks only read it, so their order cannot affect the result."""

    bin_indices: IntArray  # by coefficient count
    thresholds: FloatArray  # [node count, bin]: a child is accepted if its loss is lower
    front: FloatArray  # [node count, bin]: the minimum loss at that size or below
    min_loss_ratio: float  # an approximate lower bound on the validation loss divided by the training loss
    visit_counts: np.ndarray  # the number of fits, by structure hash


class Offspring(NamedTuple):
    nodes: Tree
    start: IntArray
    losses: FloatArray
    training_losses: FloatArray
    coefficient_counts: IntArray
    structure_hashes: IntArray  # of every child that was fitted
    work: float


@internal_kernel
def _select_parent(rng: RngState, parents: ParentPool) -> Tree:
    index = draw_weighted_index(rng, parents.cumulative_weights)
    return parents.nodes[parents.start[index] : parents.start[index + 1]]


@internal_kernel
def _count_coefficients(program: Program, free_mask: BoolArray, context: SearchContext) -> int:
    """Return the number of free values, or −1 if `program` violates a constraint of `context`."""
    free_count = table_count = 0
    for is_free in free_mask:
        free_count += is_free
    for op in program.op:
        table_count += op == TABLE
        if not context.operator_mask[op]:
            return -1
    for column_mask in context.requirement_masks:
        match_count = 0
        for node in range(len(program.op)):
            match_count += program.op[node] == COLUMN and column_mask[program.source[node]]
        if not match_count:
            return -1
    is_within_limits = free_count <= context.max_coefficients and table_count <= MAX_TABLES
    return free_count if is_within_limits and constraints.has_consistent_units(program, context.dimensions) else -1


@internal_kernel
def _fit_child(
    program: Program, theta: FloatArray, free_mask: BoolArray, context: SearchContext, target_loss: float
) -> tuple[float, float]:
    """Fit in stages, and stop early unless the loss approaches `target_loss`. Return the loss and the work."""
    loss, work, matrix, options = np.inf, 0.0, context.matrix, context.solver_options
    for iteration_count in (3, 5, 10, 20):
        result = minimize_loss(program, theta, free_mask, matrix, options, iteration_count, 3e-4)
        gain, loss, work = loss / result.loss, result.loss, work + result.work
        projected_gain = 1.5 if iteration_count == 3 else gain**3
        if not (loss < target_loss * projected_gain and gain > 1.002):
            break
    return loss, work


@kernel
def generate_offspring(
    primitives: PrimitiveSet, parents: ParentPool, context: SearchContext, snapshot: ArchiveSnapshot, max_work: float
) -> Offspring:
    """Mutate and fit parents. If `max_work` is 0, only fit one."""
    nodes = np.empty((MAX_OFFSPRING * context.max_nodes, parents.nodes.shape[1]))
    losses, training_losses = np.zeros(MAX_OFFSPRING), np.zeros(MAX_OFFSPRING)
    start, coefficient_counts = np.zeros(MAX_OFFSPRING + 1, np.int64), np.zeros(MAX_OFFSPRING, np.int64)
    hashes, widths = np.zeros(MAX_FITS, np.int64), context.matrix.weightings.width
    rng, matrix, options, fold_ids = primitives.rng, context.matrix, context.solver_options, context.fold_ids
    work, fit_count, offspring_count = 0.0, 0, 0
    while work <= max_work and fit_count < MAX_FITS and offspring_count < MAX_OFFSPRING:
        child, should_mutate = _select_parent(rng, parents), max_work > 0.0
        while should_mutate:
            child = mutate_tree(primitives, context.sample, child, _select_parent(rng, parents))
            should_mutate = draw_uniform(rng) < 0.25
        child, work = simplify_tree(child, widths), work + VARIATION_WORK
        program, theta = unpack_tree(child, widths)
        free_mask = constraints.compute_free_mask(program, theta, matrix)
        coefficient_count = _count_coefficients(program, free_mask, context)
        structure_hash = np.int64(hash_structure(program) % np.uint64(len(snapshot.visit_counts)))
        is_duplicate = snapshot.visit_counts[structure_hash] >= MAX_FITS_PER_STRUCTURE
        if len(child) > context.max_nodes or coefficient_count < 0 or is_duplicate:
            continue
        node_count, bin_index = len(child), snapshot.bin_indices[coefficient_count]
        target_loss = snapshot.front[node_count, bin_index] / snapshot.min_loss_ratio
        training_loss, fit_work = _fit_child(program, theta, free_mask, context, target_loss)
        loss, work, threshold = training_loss, work + fit_work, snapshot.thresholds[node_count, bin_index]
        if loss < np.inf:
            hashes[fit_count], fit_count = structure_hash, fit_count + 1
        if loss * snapshot.min_loss_ratio < threshold and context.fold_count > 1:
            validation_loss, fit_work = compute_validation_loss(
                program, theta, free_mask, matrix, options, fold_ids, context.fold_count
            )
            loss = max(loss, 0.25 * loss + 0.75 * validation_loss) if validation_loss < np.inf else np.inf
            work += fit_work
        elif context.fold_count > 1:
            continue
        if loss < threshold and constraints.satisfies_constraints(program, theta, context.probes):
            store_values(child, program, theta, widths)
            for row in range(node_count):
                for index in range(child.shape[1]):
                    nodes[start[offspring_count] + row, index] = child[row, index]
            losses[offspring_count], training_losses[offspring_count] = loss, training_loss
            coefficient_counts[offspring_count] = coefficient_count
            start[offspring_count + 1], offspring_count = start[offspring_count] + node_count, offspring_count + 1
    start, coefficient_counts = start[: offspring_count + 1], coefficient_counts[:offspring_count]
    losses, training_losses = losses[:offspring_count], training_losses[:offspring_count]
    return Offspring(nodes, start, losses, training_losses, coefficient_counts, hashes[:fit_count], work)
