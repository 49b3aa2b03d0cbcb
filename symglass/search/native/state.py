"""The state that the phases of a search share, and the scheduling of its generations."""

from collections.abc import Sequence
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from symglass.core.arrays import FloatArray, IntArray
from symglass.core.executor import ThreadExecutor
from symglass.data.splits import assign_validation_folds
from symglass.expression.tree import LeafType
from symglass.kernels.constraints import Dimensions
from symglass.kernels.dispatch import ARITY, FIRST_OPERATOR, OPCODES
from symglass.kernels.program import DesignMatrix
from symglass.regression.design_matrix import DesignMatrixBuilder
from symglass.regression.model import Model
from symglass.search.native.archive import Archive
from symglass.search.native.generation import Offspring, ParentPool, SearchContext, generate_offspring
from symglass.search.native.genome import from_model, to_model
from symglass.search.native.variation import PrimitiveSet
from symglass.search.protocol import MAX_COMPACT_COEFFICIENTS, Problem, SearchStep
from symglass.units import build_dimension_matrix

TASKS_PER_GENERATION = 12  # independent of the thread count, so that a seed determines the result
TARGET_TASK_COUNT = 100 * TASKS_PER_GENERATION
MAX_TASK_WORK = 2e7
SAMPLE_ROW_COUNT = 48
# A loss below this fraction of the target's standard deviation suggests an exact law, which needs the full budget.
NEARLY_EXACT_LOSS = 0.02


class ScoredModel(NamedTuple):
    loss: float
    model: Model


def _compute_column_weights(builder: DesignMatrixBuilder, matrix: DesignMatrix) -> FloatArray:
    """Divide a weight of 1 among the fractions by standard deviation, and 0.7 each among inputs and descriptors."""
    category_by_op: dict[str, int] = {LeafType.FRACTION: 0, LeafType.COLUMN: 1}
    categories = np.array([category_by_op.get(leaf.op, 2) for leaf in builder.columns], np.int64)
    stds = matrix.columns.std(axis=1) * (categories == 0)
    return np.where(categories == 0, stds / (stds.sum() or 1), 0.7 / np.bincount(categories)[categories])


def _build_primitive_set(problem: Problem, matrix: DesignMatrix) -> PrimitiveSet:
    """Favor products, because insert mutations already add sums. Only those mutations add powers."""
    opcodes = np.array([OPCODES[name] for name in problem.operators])
    weighted_ops = np.repeat(opcodes, [{"mul": 3, "div": 3, "pow": 0}.get(name, 1) for name in problem.operators])
    unary_ops, binary_ops = opcodes[ARITY[opcodes] == 1], weighted_ops[ARITY[weighted_ops] == 2]
    weights, weighting_count = _compute_column_weights(problem.builder, matrix), len(matrix.weightings.width) - 1
    return PrimitiveSet(np.zeros(1, np.uint64), unary_ops, binary_ops, np.cumsum(weights), 0.0, weighting_count)


def _build_context(problem: Problem, indices: IntArray, rng: np.random.Generator) -> SearchContext:
    builder, operator_mask = problem.builder, np.arange(len(ARITY)) < FIRST_OPERATOR
    operator_mask[[OPCODES[name] for name in problem.operators]] = True
    operator_mask[OPCODES["neg"]] = operator_mask[OPCODES["sub"]]
    requirement_masks = [[leaf in leaves for leaf in builder.columns] for leaves in problem.required_leaves]
    units = [*map(builder.scope.get_unit, builder.columns), builder.dataset.target.formula_unit]
    exponents, fold_ids = build_dimension_matrix(units), np.zeros(len(indices), np.int64)
    if len(indices) <= builder.policy.max_rows_for_offspring_validation:
        dataset = builder.dataset.take_rows(indices)
        fold_ids = assign_validation_folds(dataset, 3, 2, problem.validate_by_component)
    return SearchContext(
        builder.build_matrix(indices, by_publication=True),
        operator_mask,
        np.array(requirement_masks, bool).reshape(len(problem.required_leaves), len(builder.columns)),
        fold_ids,
        int(fold_ids.max()) + 1,
        Dimensions(exponents[:-1], exponents[-1], problem.dimensionless),
        problem.max_nodes,
        problem.max_coefficients,
        problem.solver_options,
        builder.build_matrix(rng.permutation(indices)[:SAMPLE_ROW_COUNT]),
        problem.build_probes(builder, indices),
    )


class SearchState:
    def __init__(self, problem: Problem, executor: ThreadExecutor) -> None:
        builder, policy = problem.builder, problem.builder.policy
        self.problem, self.builder, self.policy = problem, builder, policy
        self.executor, self.rng = executor, np.random.default_rng(problem.seed)
        self.min_table_width = min((len(builder.keys[table]) for table in builder.weightings[1:]), default=np.inf)
        allows_tables = self.min_table_width <= problem.max_coefficients
        max_rows = policy.max_search_rows if allows_tables else policy.max_search_rows_without_tables
        indices = np.sort(self.rng.permutation(problem.train_indices)[:max_rows])
        self.context = _build_context(problem, indices, self.rng)
        self.matrix, row_count = self.context.matrix, len(indices)
        self.primitives = _build_primitive_set(problem, self.matrix)
        sample_size = problem.effective_sample_size * row_count / len(problem.train_indices)
        self.archive = Archive(problem.max_nodes, problem.max_coefficients, self.matrix.y, sample_size)
        # A small dataset has a smaller budget, because more work would only overfit it.
        default_budget = float(np.clip(1.2e10 * np.sqrt(row_count / 1000) * min(1, row_count / 200), 6e8, 1.5e10))
        self.full_budget, self.work, self.evaluation_count = problem.effort * default_budget, 0.0, 0
        self.task_work = min(min(self.full_budget, default_budget) / TARGET_TASK_COUNT, MAX_TASK_WORK)
        self.forward_loss = np.inf  # the least that gated forward selection has reached
        self.pending_tasks: list[Future[Offspring]] = []  # the generation that is running

    @property
    def budget(self) -> float:
        is_noisy = self.archive.losses.min() > NEARLY_EXACT_LOSS * self.matrix.y.std()
        is_reduced = self.problem.enumerate_short_forms and is_noisy
        return self.full_budget * (self.policy.noisy_budget_fraction if is_reduced else 1.0)

    def add_offspring(self, batches: Sequence[Offspring]) -> SearchStep:
        for offspring in batches:
            self.archive.add_offspring(offspring)
            self.work += offspring.work
            self.evaluation_count += len(offspring.structure_hashes)
        return SearchStep(min(1.0, self.work / self.budget), self.evaluation_count, self.get_proposals)

    def add_models(self, models: Sequence[Model]) -> SearchStep:
        return self.add_offspring(self.executor.map(self.fit_model, models))

    def get_proposals(self) -> list[Model]:
        return [to_model(tree, self.builder) for tree in self.archive.select_trees(self.problem.finalist_count)]

    def fit_model(self, model: Model, stop_early: bool = False) -> Offspring:
        """Return `model` as a single offspring, or no offspring if it violates a constraint."""
        tree, snapshot = from_model(model, self.builder), self.archive.take_empty_snapshot(stop_early)
        parents = ParentPool(tree, np.array([0, len(tree)]), np.ones(1))
        primitives = self.primitives._replace(rng=np.zeros(1, np.uint64))
        return generate_offspring(primitives, parents, self.context, snapshot, 0.0)

    def decode_fit(self, offspring: Offspring) -> ScoredModel | None:
        """Convert the result of `fit_model`, which has at most one tree."""
        tree = offspring.nodes[: offspring.start[-1]]
        return ScoredModel(offspring.losses[0], to_model(tree, self.builder)) if len(tree) else None

    def start_generation(self) -> None:
        # Every third task is limited to compact equations, because slow fits of tables would use all of its work.
        limit = self.problem.max_coefficients
        limits = [min(MAX_COMPACT_COEFFICIENTS, limit) if i % 3 == 2 else limit for i in range(TASKS_PER_GENERATION)]
        pools = {limit: self.archive.build_parent_pool(limit) for limit in set(limits)}
        rngs = self.rng.integers(2**63, size=(TASKS_PER_GENERATION, 1), dtype=np.uint64)
        snapshot = self.archive.take_snapshot()
        if self.policy.gated_forward_selection:
            # Forward selection updates the archive while the tasks run.
            snapshot = snapshot._replace(visit_counts=snapshot.visit_counts.copy())

        def run_task(index: int) -> Offspring:
            limit = limits[index]
            probability = 1.0 if not self.builder.columns else 0.2 if limit <= MAX_COMPACT_COEFFICIENTS else 0.6
            probability *= self.min_table_width <= limit
            primitives = self.primitives._replace(rng=rngs[index], table_probability=probability)
            context = self.context._replace(max_coefficients=limit)
            return generate_offspring(primitives, pools[limit], context, snapshot, self.task_work)

        self.pending_tasks = self.executor.submit_all(run_task, range(TASKS_PER_GENERATION))

    def finish_generation(self) -> SearchStep:
        tasks, self.pending_tasks = self.pending_tasks, []
        return self.add_offspring([task.result() for task in tasks])
