"""The operators of `expression.operators`, compiled into loops and selected by opcode.

Each operator has a separate loop, so that it vectorizes. `values` and `adjoints` have one row per node.
`node` is the row index of an operator, and `a`, `b` and `c` are those of its operands.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

from symglass.expression.operators import OPERATORS
from symglass.kernels.compilation import JIT_OPTIONS, as_runtime_int, internal_kernel, kernel

NUMBER, CONSTANT, COLUMN, TABLE = map(as_runtime_int, range(4))
FIRST_OPERATOR = 4
OPCODES = {name: as_runtime_int(opcode) for opcode, name in enumerate(OPERATORS, FIRST_OPERATOR)}
OPERATOR_NAMES = {opcode: name for name, opcode in OPCODES.items()}
ADD, SUB, MUL, DIV, NEG, POW = (OPCODES[name] for name in ("add", "sub", "mul", "div", "neg", "pow"))
SQUARE, SQRT, EXP, LOG = (OPCODES[name] for name in ("square", "sqrt", "exp", "log"))

# Lookup tables, indexed by opcode.
ARITY = np.array([0] * FIRST_OPERATOR + [op.arity for op in OPERATORS.values()])
POSITIVE_OPERAND = np.array([-1] * FIRST_OPERATOR + [op.positive_operand for op in OPERATORS.values()])
IS_PERIODIC = np.array([False] * FIRST_OPERATOR + [op.is_periodic for op in OPERATORS.values()])
PRESERVES_UNIT = np.array([False] * FIRST_OPERATOR + [op.unit_rule == "same" for op in OPERATORS.values()])
EXPONENT = np.array([0.0] * FIRST_OPERATOR + [op.exponent or 0.0 for op in OPERATORS.values()])
IS_FITTED = np.isin(np.arange(len(ARITY)), (CONSTANT, TABLE))


def _generate_value_code(name: str, operands: str) -> str:
    arguments = ", ".join(f"values[{operand}, i]" for operand in operands)
    return f"values[node, i] = {name}({arguments})"


def _generate_adjoint_code(name: str, operands: str) -> str:
    arguments = ", ".join(f"values[{row}, i]" for row in (*operands, "node"))
    derivatives = ", ".join(f"d_{operand}" for operand in operands)
    updates = "; ".join(f"adjoints[{operand}, i] = adjoints[node, i] * d_{operand}" for operand in operands)
    return f"{derivatives} = {name}({arguments}); {updates}"


def _generate_dispatcher(
    function_name: str, array_names: str, generate_code: Callable[[str, str], str], functions: dict[str, Any]
) -> Callable[..., None]:
    """Return one flat function with a branch per operator. Nested closures would take far longer to compile."""
    lines = [f"def {function_name}(opcode, {array_names}, node, a, b, c, row_count):"]
    for name, opcode in OPCODES.items():
        statement = generate_code(name, "abc"[: ARITY[opcode]])
        lines += [f" if opcode == {opcode}:", f"  for i in range(row_count): {statement}", "  return"]
    inline = numba.njit(inline="always", **JIT_OPTIONS)
    namespace: dict[str, Any] = {name: inline(function) for name, function in functions.items()}
    namespace["__name__"] = __name__
    exec(compile("\n".join(lines), __file__, "exec"), namespace)  # the cache needs a file name
    return cast(Callable[..., None], namespace[function_name])


_VALUES = {name: op.value for name, op in OPERATORS.items()}
# For scalars, numba's `where` allocates a zero-dimensional array, and takes seconds to compile.
_VALUES["where"] = lambda condition, a, b: a if condition != 0 else b
_DERIVATIVES = {name: op.derivatives for name, op in OPERATORS.items()}
apply_operator = kernel(_generate_dispatcher("apply_operator", "values", _generate_value_code, _VALUES))
propagate_adjoints = internal_kernel(
    _generate_dispatcher("propagate_adjoints", "values, adjoints", _generate_adjoint_code, _DERIVATIVES)
)
