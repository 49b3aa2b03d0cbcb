"""A lowering pass that does not count references to a kernel's arguments or to their fields.

The caller owns them until the call returns. numba would otherwise emit an atomic increment and decrement for every
array of a `DesignMatrix` in each function, which lengthens compilation and dominates the time of a small kernel.
"""

from collections import Counter
from typing import Any

from numba.core import ir, types
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


class _BorrowingLower(Lower):
    context: Any

    def init(self) -> None:
        super().init()
        assignments = (item for block in self.blocks.values() for item in block.find_insts(ir.Assign))
        self._assignment_counts = Counter(item.target.name for item in assignments)
        self._borrowed_values: dict[str, Any] = {}
        self._uncounted_context = self.context.subtarget(enable_nrt=False)

    def _is_borrowed(self, assignment: Any) -> bool:
        value = assignment.value
        if self._assignment_counts[assignment.target.name] > 1:
            return False
        if isinstance(value, ir.Expr) and value.op == "getattr":
            owner = value.value.name
            return owner in self._borrowed_values and isinstance(self.typeof(owner), types.BaseNamedTuple)
        return isinstance(value, ir.Arg) or (isinstance(value, ir.Var) and value.name in self._borrowed_values)

    def lower_inst(self, inst: Any) -> None:
        if isinstance(inst, ir.Assign) and self._is_borrowed(inst):
            context, self.context = self.context, self._uncounted_context
            self._borrowed_values[inst.target.name] = self.lower_assign(self.typeof(inst.target.name), inst)
            self.context = context
        elif not (isinstance(inst, ir.Del) and inst.value in self._borrowed_values):
            super().lower_inst(inst)

    def loadvar(self, name: str) -> Any:
        return self._borrowed_values[name] if name in self._borrowed_values else super().loadvar(name)


@register_pass(mutates_CFG=True, analysis_only=False)
class BorrowingLowering(NativeLowering):
    _name = "symglass_borrowing_lowering"
    lowering_class = _BorrowingLower
