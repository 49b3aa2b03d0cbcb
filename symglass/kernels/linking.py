"""numba pipelines that optimize each function once.

By default numba optimizes a function and generates its machine code, and repeats both inside every direct and
indirect caller. Here a kernel calls another kernel by its symbol, and an internal kernel is only optimized as part
of the kernels that call it.
"""

from functools import partial
from importlib import import_module
from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import CodeLibrary, JITCodeLibrary
from numba.core.compiler import Compiler, DefaultPassBuilder
from numba.core.typed_passes import NativeLowering

from symglass.kernels.borrowing import BorrowingLowering

# The dispatcher of each kernel, by its qualified name, which is also the name of its libraries.
KERNELS: dict[str, Any] = {}


def load_kernel(module_name: str, function_name: str, argument_types: tuple[Any, ...]) -> None:
    """Load a kernel from the cache, or compile it, so that its symbol is defined."""
    getattr(import_module(module_name), function_name).compile(argument_types)


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Skip declarations, for each of which numba would also build a pass manager."""
        module.data_layout = self.codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                pass_manager, pass_builder = self.codegen._function_pass_manager()
                pass_manager.run(function, pass_builder)


class _InternalLibrary(_Library):
    """The LLVM module of an internal kernel, without its callees and without machine code."""

    def finalize(self) -> None:
        self._finalized = True


class _KernelLibrary(_Library):
    """The machine code of a kernel and of its internal kernels. Other kernels remain undefined symbols."""

    def finalize(self) -> None:
        callees, self._linking_libraries = _collect_callees(self), list[CodeLibrary]()
        internal_names = []
        for library in callees:
            if dispatcher := KERNELS.get(library.name):
                types = next(key for key, result in dispatcher.overloads.items() if result.library is library)
                # numba calls these functions before it loads this library from the cache.
                self._reload_init.add(partial(load_kernel, dispatcher.__module__, dispatcher.__name__, types))
            elif isinstance(library, _InternalLibrary):
                functions = library.get_defined_functions()
                internal_names += [function.name for function in functions if function.linkage == Linkage.external]
                self._final_module.link_in(library._final_module, preserve=True)
            else:
                self._linking_libraries.append(library)
        for name in internal_names:
            self.get_function(name).linkage = Linkage.internal
        super().finalize()


def _collect_callees(library: JITCodeLibrary) -> dict[CodeLibrary, None]:
    """Return, in a fixed order, the libraries that `library` calls directly or through internal kernels."""
    callees = dict.fromkeys(library._linking_libraries)
    for callee in list(callees):
        if isinstance(callee, _InternalLibrary):
            callees |= _collect_callees(callee)
    return callees


def _build_pipeline(state: Any) -> Any:
    pipeline = DefaultPassBuilder.define_nopython_pipeline(state)
    pipeline.passes = [(BorrowingLowering if item is NativeLowering else item, text) for item, text in pipeline.passes]
    pipeline.finalize()
    return pipeline


class KernelCompiler(Compiler):
    def define_pipelines(self) -> Any:
        state = self.state
        # The ID is part of the symbol, which must be the same in every process that shares the cache.
        state.func_id.unique_id = 0
        state.library = _KernelLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return [_build_pipeline(state)]


class InternalCompiler(Compiler):
    def define_pipelines(self) -> Any:
        state = self.state
        # As options of the decorator, these flags would make numba compile its NumPy functions a second time.
        state.flags.no_compile = state.flags.no_cpython_wrapper = True
        state.library = _InternalLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        return [_build_pipeline(state)]
