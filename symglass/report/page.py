"""Render reports as self-contained HTML pages, which make no network request and are readable without scripts."""

import math
from base64 import b64encode
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from symglass.comparison.fixed_equations import score_classical_models
from symglass.equation import summary
from symglass.equation.model import Equation
from symglass.equation.nomenclature import TARGET_KEY, assign_symbols
from symglass.equation.typeset import typeset_mathml
from symglass.equation.values import STATUS_LABELS
from symglass.expression.symbols import MathMLRenderer, parse_symbol
from symglass.report.curves import tabulate_fixed_points
from symglass.report.labels import format_component, format_unit


def _format_error(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:.3g}" if abs(value) < 1e3 else f"{value:.4g}"


def _typeset_names(equation: Equation) -> dict[str, Markup]:
    renderer = MathMLRenderer(symbols := assign_symbols(equation.target, equation))
    return {name: Markup(f"<math>{renderer.render_name(name)}</math>") for name in symbols}


def _typeset_equation(equation: Equation) -> Markup:
    """Return the formula, and a key from its symbols to the names of the plain-text formula."""
    symbols, markup_by_name = assign_symbols(equation.target, equation), _typeset_names(equation)
    names = [name for name, symbol in symbols.items() if name != TARGET_KEY and symbol != parse_symbol(name)]
    key = Markup(", ").join(Markup("{} is <code>{}</code>").format(markup_by_name[name], name) for name in names)
    formula = Markup(typeset_mathml(equation.target, equation.expression, equation))
    return formula + Markup('<p class="note">{}.</p>').format(key) if key else formula


_LOADER = PackageLoader("symglass.report")
_ENVIRONMENT = Environment(
    loader=_LOADER, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_ENVIRONMENT.filters |= {
    "typeset_equation": _typeset_equation,
    "typeset_names": _typeset_names,
    "format_component": format_component,
    "format_unit": format_unit,
    "format_error": _format_error,
    "to_base64": lambda content: b64encode(content).decode(),
}
_ENVIRONMENT.globals |= {"summary": summary, "STATUS_LABELS": STATUS_LABELS}
_ENVIRONMENT.globals |= {
    "tabulate_fixed_points": tabulate_fixed_points,
    "score_classical_models": score_classical_models,
}


def render_page(template_name: str, **context: Any) -> str:
    return _ENVIRONMENT.get_template(template_name).render(**context)
