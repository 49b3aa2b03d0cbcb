"""Refitting and cross-validation of a proposed model."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from symglass.core.arrays import FloatArray, IntArray
from symglass.core.executor import ThreadExecutor
from symglass.data.splits import assign_validation_folds, get_group_ids
from symglass.equation.record import Stability
from symglass.expression.simplify import simplify_expression
from symglass.expression.tree import LeafType
from symglass.kernels.constraints import Probes, compute_free_mask, is_finite_on_domain, satisfies_constraints
from symglass.kernels.least_squares import SolverOptions
from symglass.kernels.program import DesignMatrix
from symglass.regression.complexity import compute_complexity_penalty
from symglass.regression.design_matrix import DesignMatrixBuilder
from symglass.regression.fitting import predict_model, refit_model
from symglass.regression.model import Model
from symglass.regression.pseudo_labels import PseudoLabeledData
from symglass.search.protocol import Problem


@dataclass(frozen=True, eq=False)
class Candidate:
    model: Model  # fitted to all training rows
    solver_options: SolverOptions
    validation_predictions: FloatArray  # for each training row, from the fold that excludes it
    pseudo_labels: PseudoLabeledData | None = None  # additional rows that `model` was fitted to
    methods: tuple[str, ...] = ()  # sentences for the record, on how it was selected and fitted
    stability: Stability | None = None

    @property
    def uses_literature(self) -> bool:
        return bool(self.pseudo_labels and self.pseudo_labels.covariances)

    @property
    def coefficient_count(self) -> int:
        return int(self.model.free_mask.sum())

    @property
    def size(self) -> int:
        return self.model.expr.node_count + self.coefficient_count


class Fold(NamedTuple):
    training_matrix: DesignMatrix
    validation_matrix: DesignMatrix
    validation_indices: IntArray  # into the problem's training rows


def _simplify_with_operators(model: Model, operators: tuple[str, ...]) -> Model:
    """Return the simplified model, or `model` if simplification introduces an operator not in `operators`."""
    names = [name for name in model.expr.get_names(LeafType.CONSTANT) if name in model.values]
    expr, constants = simplify_expression(model.expr, {name: float(model.values[name][0]) for name in names})
    if not {node.op for node in expr.walk() if node.args} <= {*operators, "neg", "abs"}:
        return model
    model = Model(expr, {**model.values, **{name: np.array([value]) for name, value in constants.items()}})
    return Model(expr, {leaf.name: model.values[leaf.name] for leaf in filter(model.is_fitted, expr.get_leaves())})


def fix_redundant_scales(model: Model, builder: DesignMatrixBuilder, matrix: DesignMatrix) -> Model:
    program, theta, _ = builder.compile_model(model)
    return model.with_free_mask(compute_free_mask(program, theta, matrix))


@dataclass(frozen=True)
class Validator:
    problem: Problem
    builder: DesignMatrixBuilder
    matrix: DesignMatrix  # of all training rows
    group_ids: IntArray

    @staticmethod
    def from_problem(problem: Problem, models: list[Model]) -> Validator:
        builder, train_indices = problem.builder.with_models(*models), problem.train_indices
        group_ids = get_group_ids(builder.dataset.take_rows(train_indices))
        return Validator(problem, builder, builder.build_matrix(train_indices, True), group_ids)

    @cached_property
    def probes(self) -> Probes:
        return self.problem.build_probes(self.builder, self.problem.train_indices)

    @cached_property
    def folds(self) -> list[Fold]:
        builder, train_indices = self.builder, self.problem.train_indices
        policy, dataset = builder.policy, builder.dataset.take_rows(train_indices)
        fold_count = 3 if len(dataset) > policy.max_rows_for_full_validation else policy.fold_count
        fold_ids = assign_validation_folds(dataset, fold_count, 1, self.problem.validate_by_component)
        folds = []
        for indices in (np.flatnonzero(fold_ids == fold_id) for fold_id in range(fold_ids.max() + 1)):
            training_matrix = builder.build_matrix(np.delete(train_indices, indices), True)
            folds.append(Fold(training_matrix, builder.build_matrix(train_indices[indices]), indices))
        return folds

    def simplify_model(self, model: Model) -> Model:
        new_model = _simplify_with_operators(model, self.problem.operators)
        new_model = fix_redundant_scales(new_model, self.builder, self.matrix)
        # Interval arithmetic can reject a rearrangement of a formula that it accepted.
        is_finite = is_finite_on_domain(*self.builder.compile_model(new_model)[:2], self.matrix)
        return new_model if is_finite and self.problem.uses_required_leaves(new_model.expr) else model

    def passes_probes(self, model: Model) -> bool:
        return satisfies_constraints(*self.builder.compile_model(model)[:2], self.probes)

    def compute_penalty(self, candidate: Candidate) -> float:
        node_count, sample_size = candidate.model.expr.node_count, self.problem.effective_sample_size
        return compute_complexity_penalty(node_count, candidate.coefficient_count, sample_size)

    def _predict_fold(self, model: Model, options: SolverOptions, fold: Fold) -> FloatArray:
        builder, policy, matrix = self.builder, self.builder.policy, fold.training_matrix
        if model.table_count >= 2 and policy.reset_shrinkage_factor:
            # Without this, the refit would stay in a local minimum that depends on the validation rows.
            reset_options = options._replace(shrinkage=policy.reset_shrinkage_factor * options.shrinkage)
            model = refit_model(model, builder, matrix, reset_options, 4, 0.0)[0]
        model = refit_model(model, builder, matrix, options, policy.fold_iterations, policy.fold_tolerance)[0]
        return predict_model(model, builder, fold.validation_matrix)

    def validate_model(
        self, model: Model, options: SolverOptions, executor: ThreadExecutor | None = None
    ) -> Candidate | None:
        """Return None if the refitted model violates a constraint or has a non-finite prediction."""
        if any(node.op == "where" for node in model.expr.walk()):
            # Interval arithmetic cannot analyze the conditionals of an engine's protected operators.
            options = options._replace(reject_poles=False)
        iterations, tolerance = 2 * self.builder.policy.fold_iterations + 6, self.builder.policy.fold_tolerance
        model, result = refit_model(model, self.builder, self.matrix, options, iterations, tolerance)
        if not (np.isfinite(result.loss) and self.passes_probes(model)):
            return None
        predictions = predict_model(model, self.builder, self.matrix)
        fold_predictions = (executor.map if executor else map)(partial(self._predict_fold, model, options), self.folds)
        for fold, values in zip(self.folds, fold_predictions):
            predictions[fold.validation_indices] = values
        return Candidate(model, options, predictions) if np.isfinite(predictions).all() else None
