"""Code generation that the exporters share: templates, identifiers, unit conversions and help text."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import accumulate
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from symglass.data.options import CLOSURE_TOLERANCE_PERCENT, GROUP_HEADERS
from symglass.equation.model import Equation
from symglass.equation.summary import describe_size, describe_units, format_left_side, list_valid_ranges
from symglass.equation.values import CoefficientTable, Column, Value
from symglass.exporters.basis import BASIS_PATTERNS, list_molar_masses, requires_basis
from symglass.exporters.conditions import collect_program_leaves, list_conditions
from symglass.exporters.inverse import find_inverse
from symglass.expression.notation import format_number, render_expression
from symglass.expression.tree import MIXTURE_SUMS, Expr, LeafType

MAX_IDENTIFIER_STEM_LENGTH = 50
HELP_LINE_WIDTH = 96
# MATLAB allows 32 nested brackets. An operator adds at most 3 to those of its operands.
MAX_OPERAND_BRACKET_DEPTH = 24
# A difference such as 100 - 64.4 - 35.6 is slightly negative in floating point, and counts as zero.
NEGATIVE_AMOUNT_TOLERANCE = 1e-9
_VARIABLE_PREFIXES = {LeafType.FRACTION: "x_"} | {op: f"{op}_" for op in (LeafType.LEVEL, *MIXTURE_SUMS)}

_LOADER = PackageLoader("symglass.exporters")
# LaTeX and MATLAB use braces, so the templates use angle brackets as delimiters.
_ENVIRONMENT = Environment(
    loader=_LOADER,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    block_start_string="<%",
    block_end_string="%>",
    variable_start_string="<<",
    variable_end_string=">>",
    comment_start_string="<#",
    comment_end_string="#>",
)


def render_template(template_name: str, **context: Any) -> str:
    template_globals = {
        "LeafType": LeafType,
        "MIXTURE_SUMS": MIXTURE_SUMS,
        "CLOSURE_TOLERANCE_PERCENT": CLOSURE_TOLERANCE_PERCENT,
        "NEGATIVE_AMOUNT_TOLERANCE": NEGATIVE_AMOUNT_TOLERANCE,
        "BASIS_PATTERNS": BASIS_PATTERNS,
        "find_inverse": find_inverse,
        "list_conditions": list_conditions,
        "list_exported_entries": list_exported_entries,
        "list_molar_masses": list_molar_masses,
        "requires_basis": requires_basis,
        "format_number": format_number,
        "format_unit_comment": lambda unit: f"unit: {to_single_line(unit) or 'none'}",
        "render_input_conversion": render_input_conversion,
        "render_output_conversion": render_output_conversion,
    }
    return _ENVIRONMENT.get_template(template_name).render(template_globals, **context)


def read_template_source(template_name: str) -> str:
    return _LOADER.get_source(_ENVIRONMENT, template_name)[0]


def to_single_line(text: str) -> str:
    """Replace unprintable characters with spaces, so that `text` cannot terminate a line comment."""
    return "".join(character if character.isprintable() else " " for character in text)


def _transliterate_character(character: str) -> str:
    """Return an ASCII character unchanged, another letter as its Unicode name ("omega"), and anything else as ""."""
    return character if character.isascii() else unicodedata.name(character, "").lower().partition(" letter ")[2]


class IdentifierAllocator:
    """Allocates unique identifiers that are valid in both Python and MATLAB."""

    def __init__(self, reserved_names: Collection[str]) -> None:
        self.used_names = set(reserved_names)

    def allocate_name(self, preferred_name: str) -> str:
        ascii_name = "".join(map(_transliterate_character, unicodedata.normalize("NFKD", preferred_name)))
        stem = re.sub(r"[^A-Za-z0-9_]+", "_", ascii_name).strip("_")[:MAX_IDENTIFIER_STEM_LENGTH]
        name = stem = stem if stem[:1].isalpha() else f"x{stem}"
        suffix = 1
        while name in self.used_names:
            name, suffix = f"{stem}_{suffix}", suffix + 1
        self.used_names.add(name)
        return name


def compute_bracket_depth(code: str) -> int:
    """Return the maximum nesting depth of the brackets in `code`."""
    return max(accumulate(((character in "([{") - (character in ")]}") for character in code), initial=0))


class CodeGenerator:
    """Translates the formula and the constraints of `equation` to assignments in `language`."""

    def __init__(self, equation: Equation, language: str, reserved_names: Collection[str]) -> None:
        self.language = language
        self.allocator = IdentifierAllocator(reserved_names)
        self.leaf_variables = {
            leaf: self.allocator.allocate_name(_VARIABLE_PREFIXES.get(leaf.op, "") + leaf.name)
            for leaf in collect_program_leaves(equation)
        }
        self.table_variables = {name: self.allocator.allocate_name(f"table_{name}") for name in equation.tables}
        self.operators: set[str] = set()
        self.assignments: list[tuple[str, str]] = []  # the variable and code of each feature and subexpression
        for name in equation.features:
            if variable := self.leaf_variables.get(Expr(LeafType.FEATURE, name=name)):
                self.assignments.append((variable, self._translate_expression(equation.get_definition(name))))
        self.formula_code = self._translate_expression(equation.expression)
        self.constraint_codes = [
            self._translate_expression(equation.parse_formula(constraint.formula))
            for constraint in equation.domain.constraints
        ]

    def get_leaf_variables(self, *leaf_types: str) -> list[tuple[Expr, str]]:
        return [(leaf, variable) for leaf, variable in self.leaf_variables.items() if leaf.op in leaf_types]

    def uses_any_operator(self, *ops: str) -> bool:
        return not self.operators.isdisjoint(ops)

    def _translate_expression(self, expr: Expr) -> str:
        self.operators.update(node.op for node in expr.walk())
        return self._render_expression(self._extract_deep_subexpressions(expr))

    def _render_expression(self, expr: Expr) -> str:
        return render_expression(
            expr, self.language, lambda leaf: self.leaf_variables.get(leaf) or format_number(leaf.value)
        )

    def _extract_deep_subexpressions(self, expr: Expr) -> Expr:
        """Replace each subexpression deeper than `MAX_OPERAND_BRACKET_DEPTH` with a variable, and assign it."""
        expr = replace(expr, args=tuple(map(self._extract_deep_subexpressions, expr.args)))
        if compute_bracket_depth(code := self._render_expression(expr)) <= MAX_OPERAND_BRACKET_DEPTH:
            return expr
        variable = self.allocator.allocate_name("subexpression")
        self.assignments.append((variable, code))
        leaf = Expr("subexpression", name=variable)
        self.leaf_variables[leaf] = variable
        return leaf


def list_ignored_columns(equation: Equation) -> list[str]:
    """Return the column names, other than inputs and components, that an exported program accepts and ignores."""
    names = (equation.target.name, equation.target.header, *GROUP_HEADERS, *equation.other_columns)
    components = equation.components
    return [name for name in dict.fromkeys(names) if name not in components]


def list_exported_entries(equation: Equation, table: CoefficientTable) -> list[tuple[str, Value]]:
    """Return the entries of `table`, except those of components that `equation` does not support."""
    keys = table.entries if table.column else set(equation.components)
    return [(key, entry) for key, entry in table.entries.items() if key in keys]


def render_input_conversion(column: Column, code: str) -> str:
    """Return source code that converts the expression `code` from `column.given_unit` to `column.unit`."""
    scaled_code = f"{code} * {format_number(column.scale)}" if column.scale != 1 else code
    return f"{scaled_code} + {format_number(column.offset)}" if column.offset else scaled_code


def render_output_conversion(column: Column, code: str) -> str:
    """Return source code that converts the expression `code` from `column.unit` to `column.given_unit`."""
    shifted_code = f"({code} - {format_number(column.offset)})" if column.offset else code
    return f"{shifted_code} / {format_number(column.scale)}" if column.scale != 1 else shifted_code


def build_help_lines(equation: Equation, get_key: Callable[[str], str]) -> list[str]:
    """Return an exported program's help text. `get_key` maps an input's name to its key in that program."""

    def format_input(name: str) -> str:
        return name if get_key(name) == name else f"{get_key(name)} (for {name})"

    record, target = equation.record, equation.target
    basis_help = "Components are in mol% or wt%, and default to zero. " + (
        "The training data were in wt%, so a call must state the basis. "
        if requires_basis(equation)
        else "The default basis is mol%. "
    )
    paragraphs = [
        f"{format_left_side(target)} = {equation.formula}",
        f"Returns {target.label}. {' '.join(describe_units(equation))}",
        f"Fitted by symglass {record.version} to {record.data}: {describe_size(equation)}. "
        f"{record.describe_error(target.given_unit, target.log)} {record.credit}",
        basis_help * bool(equation.components) + "The inputs and their ranges in the training data:",
    ]
    lines = [line for text in paragraphs for line in [*textwrap.wrap(to_single_line(text), HELP_LINE_WIDTH), ""]][:-1]
    for name, low, high, unit in list_valid_ranges(equation):
        lines.append(f"  {format_input(name)}: {low} to {high} {unit}".rstrip())
    lines += [f"  {format_input(name)}: one of {', '.join(levels)}" for name, levels in equation.domain.levels.items()]
    if equation.domain.constraints:
        lines += ["", "The domain also requires:"]
        lines += [f"  {constraint.description}" for constraint in equation.domain.constraints]
    if unseen_names := [format_input(name) for name in equation.components if name not in equation.domain.components]:
        lines += ["", *textwrap.wrap(f"Accepted, but outside the domain: {', '.join(unseen_names)}", HELP_LINE_WIDTH)]
    return [to_single_line(line) for line in lines]
