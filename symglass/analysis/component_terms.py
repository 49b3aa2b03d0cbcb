"""Calibrating a component of a gated equation, which has descriptors and constants in place of fitted tables."""

import re

from symglass.chemistry.descriptors import known_tables
from symglass.data.component_names import resolve_component
from symglass.equation.glasses import Glasses
from symglass.equation.model import Equation
from symglass.equation.scope import Scope
from symglass.equation.values import Constant
from symglass.expression.notation import format_formula
from symglass.expression.tree import Expr, LeafType, make_constant, make_operation
from symglass.search.sparse_gates.terms import complete_descriptors


def _add_descriptor_entries(equation: Equation, new_components: list[str]) -> Equation:
    components, tables = (*equation.components, *new_components), dict(equation.tables)
    for name, descriptor in complete_descriptors(Scope(tables=known_tables(components)), components).items():
        if name in tables:
            entries = {**tables[name].entries, **{key: descriptor.entries[key] for key in new_components}}
            tables[name] = tables[name].model_copy(update={"entries": entries})
    return equation.model_copy(update={"tables": tables})


def _add_term(equation: Equation, constant_name: str, component: str) -> Equation:
    """Add the constant times the component's fraction to the first sum, which is not inside a gate."""
    name, feature = next(iter(equation.features.items()))
    term = make_operation("mul", make_constant(constant_name), Expr(LeafType.FRACTION, name=component))
    formula = format_formula(make_operation("add", equation.get_definition(name), term))
    equation = equation.with_constants({constant_name: Constant(value=0, unit=feature.unit)})
    features = {**equation.features, name: feature.model_copy(update={"formula": formula})}
    return equation.model_copy(update={"features": features})


def add_component_terms(
    equation: Equation, glasses: Glasses, unknowns: tuple[str, ...]
) -> tuple[Equation, tuple[str, ...]]:
    """Return `equation` with a term for each component in `unknowns`, and `unknowns` with those terms' constants.

    With no `unknowns`, the components are those that `equation` lacks. Their descriptors are tabulated, not fitted.
    """
    has_fitted_table = any(table.is_fitted and not table.column for table in equation.tables.values())
    if has_fitted_table or not equation.collapse_features(equation.components):
        return equation, unknowns
    unknowns = tuple(name if name in equation.constants else resolve_component(name) or name for name in unknowns)
    missing_components = [name for name in glasses.components if name not in equation.components]
    components = [name for name in unknowns if name in glasses.components] if unknowns else missing_components
    equation = _add_descriptor_entries(equation, [name for name in components if name in missing_components])
    constant_names = {name: "c_" + re.sub(r"\W", "_", name) for name in components}
    for component, constant_name in constant_names.items():
        if constant_name not in equation.constants:
            equation = _add_term(equation, constant_name, component)
    return equation, tuple(constant_names.get(name, name) for name in unknowns or components)
