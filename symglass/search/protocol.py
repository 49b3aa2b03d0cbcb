"""The input and the output of an engine. An engine only proposes formulas; `selection` chooses among them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field

from symglass.core.arrays import IntArray
from symglass.core.errors import OptionError
from symglass.core.executor import ThreadExecutor
from symglass.core.options import Options, check_choice
from symglass.expression.operators import FUNCTIONS
from symglass.expression.tree import Expr, LeafType
from symglass.kernels.constraints import Probes
from symglass.kernels.least_squares import SolverOptions
from symglass.literature.laboratory_process import LaboratoryProcess
from symglass.regression.design_matrix import DesignMatrixBuilder
from symglass.regression.fitting import fit_multistart
from symglass.regression.model import Model
from symglass.regression.probes import build_probes

MAX_COMPACT_COEFFICIENTS = 15  # an equation with at most this many can be printed in an abstract
ARITHMETIC_OPERATORS = ("add", "sub", "mul", "div", "square", "pow", "exp", "log", "sqrt")
TRIGONOMETRIC_OPERATORS = ("sin", "cos", "tan", "tanh", "cosh", "asin")

_OPERATORS_BY_ALIAS = {
    **{name: (name,) for name in (*ARITHMETIC_OPERATORS, *FUNCTIONS) if name != "where"},
    **{"+": ("add",), "-": ("sub",), "−": ("sub",), "*": ("mul",), "×": ("mul",), "/": ("div",), "÷": ("div",)},
    **{"^": ("square", "pow"), "**": ("square", "pow"), "ln": ("log",), "default": ARITHMETIC_OPERATORS},
    **{"trig": ("sin", "cos", "tan", "asin", "atan"), "hyperbolic": ("sinh", "cosh", "tanh")},
}


class InfeasibleSearchError(OptionError):
    """No formula was found that satisfies the constraints of a `Problem`."""

    def __init__(self, *_: object) -> None:
        remedy = "Relax `require`, `dimensionless`, `max_nodes` or `max_coefficients`."
        super().__init__(f"No formula satisfies all of the constraints. {remedy}")


def resolve_operators(aliases: Sequence[str]) -> tuple[str, ...]:
    groups = [_OPERATORS_BY_ALIAS[check_choice("operator", alias, _OPERATORS_BY_ALIAS)] for alias in aliases]
    operators = tuple(dict.fromkeys(operator for group in groups for operator in group))
    if not {"add", "sub", "mul", "div"} & set(operators):
        raise OptionError(
            f"`operators` replaces the defaults, so it needs an arithmetic operator; got '{','.join(aliases)}'. "
            "To extend the defaults, use a list such as 'default,sin,cos'."
        )
    return operators


@dataclass(frozen=True)
class Problem:
    builder: DesignMatrixBuilder  # its columns and weightings are the leaves that a formula may use
    train_indices: IntArray
    solver_options: SolverOptions
    effective_sample_size: float  # of the training rows; it determines the complexity penalty
    finalist_count: int  # the approximate number of proposals that can be validated
    operators: tuple[str, ...]
    max_nodes: int
    max_coefficients: int
    seed: int
    effort: float  # multiplies the engine's default budget; infinite if the search has a time limit
    enumerate_short_forms: bool = False  # whether they compete with the engine's proposals
    literature: LaboratoryProcess | None = None  # the posterior given the training rows, which short forms follow
    is_literature_forced: bool = False  # no formula that uses only the training rows may be selected
    max_short_nodes: int | None = None  # the user's limit; the default of `max_nodes` applies only to the engine
    max_numbers: int | None = None  # the user's limit on the coefficients plus the numbers inside features
    required_leaves: tuple[tuple[Expr, ...], ...] = ()  # a formula must use a leaf from each tuple
    is_monotonic: bool = False  # whether every proposal is monotonic in the required leaves by construction
    validate_by_component: bool = False  # whether each validation fold excludes components
    dimensionless: bool = False  # whether fitted values must have no unit
    trends: tuple[tuple[str, int], ...] = ()  # inputs with which the target must increase (1) or decrease (−1)
    settings: Mapping[str, Any] = field(default_factory=dict)  # unvalidated values for the engine's `EngineSettings`
    initial_models: tuple[Model, ...] = ()  # the user's formulas, not yet fitted
    should_stop: Callable[[], bool] = lambda: False  # an engine with long steps polls it for timeout or cancellation

    def fit_initial_models(self) -> list[Model]:
        options, indices = self.solver_options._replace(reject_poles=False), self.train_indices
        return [fit_multistart(model, self.builder, indices, options, self.seed)[0] for model in self.initial_models]

    def build_probes(self, builder: DesignMatrixBuilder, indices: IntArray) -> Probes:
        required_leaves = [leaf for leaves in self.required_leaves for leaf in leaves if not self.is_monotonic]
        # In a short form, a term with a mean over the modifiers vanishes with them, and needs no such check.
        check_traces = any(leaf.op == LeafType.AVG_MODIFIER for leaf in self.builder.columns)
        return build_probes(builder, indices, dict(self.trends), required_leaves, check_traces)

    def is_within_number_limit(self, model: Model) -> bool:
        if self.max_numbers is None:
            return True
        borrowed_count = self.builder.scope.count_borrowed(model.expr, self.builder.dataset.glasses.components)
        return bool(model.free_mask.sum() + borrowed_count <= self.max_numbers)

    def uses_required_leaves(self, expr: Expr) -> bool:
        return all(set(leaves) & set(expr.get_leaves()) for leaves in self.required_leaves)


class EngineSettings(Options):
    """The base class of each engine's `settings` model."""

    REFERENCE_FORMAT = "`settings` key '{}'"

    @classmethod
    def from_problem(cls, problem: Problem) -> Self:
        for key in problem.settings:
            check_choice("setting of this engine named", key, cls.model_fields)
        return cls(**problem.settings)


SettingCount = Annotated[int, Field(ge=1, le=100_000)]
Parsimony = Annotated[float, Field(ge=0, le=100_000)]


class SearchStep(NamedTuple):
    progress: float  # the fraction of the budget that has been used
    evaluation_count: int
    get_proposals: Callable[[], list[Model]]  # returns the current best models, with initial values for a refit
    note: str = ""  # a message for the user about the search


# An engine yields often enough for a progress bar. The caller may stop at any step.
type Engine = Callable[[Problem, ThreadExecutor], Iterator[SearchStep]]
