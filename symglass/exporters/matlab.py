"""Export a MATLAB function that also runs in GNU Octave."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np

from symglass.core.errors import SymglassError
from symglass.equation.model import Equation
from symglass.exporters import code
from symglass.expression.notation import format_number
from symglass.expression.operators import FUNCTIONS

MAX_ARRAY_LINE_WIDTH = 90
# The keywords of MATLAB, followed by the additional keywords of Octave.
KEYWORDS = frozenset(
    """break case catch classdef continue else elseif end for function global if otherwise parfor persistent return
    spmd switch try while do until unwind_protect unwind_protect_cleanup end_try_catch end_unwind_protect endclassdef
    endenumeration endevents endfor endfunction endif endmethods endparfor endproperties endspmd endswitch endwhile
    endarguments""".split()
)
MAX_NAME_LENGTH = 63  # `namelengthmax` in MATLAB releases before R2025a


def strip_literals_and_comments(source: str) -> str:
    """Remove the string literals and comments of MATLAB `source`, which must not use the transpose operator."""
    return re.sub(r"'(?:[^'\n]|'')*'|%.*", "", source)


def _collect_template_identifiers(*template_names: str) -> set[str]:
    source = re.sub(r"<<.*?>>|<%.*?%>", "", "".join(map(code.read_template_source, template_names)))
    return set(re.findall(r"\b[A-Za-z]\w*", strip_literals_and_comments(source)))


# Neither a generated variable nor the exported function may shadow these names.
TEMPLATE_IDENTIFIERS = {
    "inf",  # the literal of a limit that a constraint omits
    *FUNCTIONS,
    *_collect_template_identifiers("matlab.txt", "matlab_arguments.txt", "matlab_operators.txt", "matlab_inverse.txt"),
} - KEYWORDS


def _join_items(items: Iterable[str], separator: str) -> str:
    """Join `items` with `separator`, adding a line continuation where a line exceeds `MAX_ARRAY_LINE_WIDTH`."""
    lines = [""]
    for item in items:
        if lines[-1] and len(lines[-1]) + len(item) > MAX_ARRAY_LINE_WIDTH:
            lines.append("")
        lines[-1] += f"{item}{separator} "
    return "...\n    ".join(lines).rstrip(f"{separator} ")


def _render_string(string: str) -> str:
    return "'" + code.to_single_line(string).replace("'", "''") + "'"


def _render_cell_array(strings: Iterable[str]) -> str:
    return "{" + _join_items(map(_render_string, strings), ",") + "}"


def _render_matrix(rows: Iterable[float | Sequence[float]]) -> str:
    """Return a matrix literal. Scalar `rows` give a column vector."""
    matrix = np.column_stack([np.array(list(rows), dtype=float)])
    return "[" + _join_items((" ".join(map(format_number, row)) for row in matrix.tolist()), ";") + "]"


def _is_valid_identifier(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name)) and len(name) <= MAX_NAME_LENGTH and name not in KEYWORDS


def get_field_names(equation: Equation) -> dict[str, str]:
    """Return the struct field for each input and component. A name that is a valid identifier is unchanged."""
    allocator = code.IdentifierAllocator(KEYWORDS)
    names = [*(column.name for column in equation.inputs), *equation.components]
    return {name: allocator.allocate_name(name) for name in sorted(names, key=_is_valid_identifier, reverse=True)}


def _make_valid_name(header: str) -> str:
    """Return the result of `matlab.lang.makeValidName`, such as `Tg_K_` for `Tg (K)`, without truncation."""
    camel_case_name = re.sub(r"\s+([a-z]?)", lambda match: match[1].upper(), header.strip())
    name = re.sub(r"[^A-Za-z0-9_]", "_", camel_case_name)
    return f"x{name.capitalize()}" if name in KEYWORDS else name if name[:1].isalpha() else f"x{name}"


def _list_header_aliases(header: str) -> list[str]:
    """Return the names that `readtable` gives to `header` under the naming rules `preserve` and `modify`."""
    # Octave replaces each byte of a non-ASCII character.
    bytewise_header = header.encode(errors="replace").decode("ascii", "replace")
    names = [header, _make_valid_name(header), _make_valid_name(bytewise_header)]
    return names + [name[:MAX_NAME_LENGTH] for name in names]


def _list_input_aliases(equation: Equation, field_names: Mapping[str, str]) -> list[list[str]]:
    """Return the accepted names of each input, starting with its field name. Omit an alias that is ambiguous."""
    aliases = {
        column.name: dict.fromkeys([*_list_header_aliases(column.header or column.name), column.name])
        for column in equation.inputs
    }
    counts = Counter(chain(field_names.values(), *aliases.values()))
    return [[field_names[name], *(alias for alias in aliases[name] if counts[alias] == 1)] for name in aliases]


def _check_function_name(name: str) -> None:
    if name in TEMPLATE_IDENTIFIERS:
        raise SymglassError(f"The exported code already uses the identifier '{name}'. Choose a different file name.")
    if not _is_valid_identifier(name):
        raise SymglassError(
            f"MATLAB names a function after its file, and '{name}' is not a valid function name. "
            "Use letters, digits and underscores, as in tg_borate.m."
        )


def to_matlab(equation: Equation, function_name: str = "equation") -> str:
    _check_function_name(function_name)
    field_names, domain = get_field_names(equation), equation.domain
    domain_components = tuple(name for name in equation.components if name in domain.components)
    ignored_names = [alias for name in code.list_ignored_columns(equation) for alias in _list_header_aliases(name)]
    return code.render_template(
        "matlab.txt",
        equation=equation,
        generator=code.CodeGenerator(equation, "matlab", {*KEYWORDS, *TEMPLATE_IDENTIFIERS, function_name}),
        function_name=function_name,
        help_lines=code.build_help_lines(equation, field_names.__getitem__),
        component_fields=[field_names[name] for name in equation.components],
        input_aliases=_list_input_aliases(equation, field_names),
        ignored_names=dict.fromkeys(name for name in ignored_names if name not in field_names.values()),
        unseen_pairs=np.argwhere(np.triu(domain.find_unseen_pairs(domain_components))) + 1,
        render_string=_render_string,
        render_cell_array=_render_cell_array,
        render_matrix=_render_matrix,
    )
