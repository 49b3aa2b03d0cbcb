"""The decorators that compile and cache kernels."""

import hashlib
from collections.abc import Callable
from functools import cache, update_wrapper
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
import scipy.linalg.cython_lapack  # noqa: F401  Loads the kernels' LAPACK, so that its thread count can be limited.
from numba.extending import intrinsic

from symglass.kernels.linking import KERNELS, InternalCompiler, KernelCompiler

# No fast-math: the order of a sum, and so a seed's result, would depend on how it is inlined. Long sums use `np.dot`.
JIT_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

# numba specializes a `kernel` for each integer literal that it is called with. This conversion prevents that.
as_runtime_int: Callable[[int], int] = np.int64  # type: ignore[assignment]


@cache
def _hash_sources(directory: Path) -> str:
    """Hash every file that can be compiled into a kernel that is defined in `directory`."""
    kernels_directory = Path(__file__).parent
    operators_path = kernels_directory.parent / "expression" / "operators.py"
    paths = {operators_path, *kernels_directory.glob("*.py"), *directory.glob("*.py")}
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()[:10]


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile and cache a `function` that Python calls, or that is too large to compile into each caller.

    numba invalidates the cache only when the function's own file changes, not when a callee's does.
    `__qualname__`, which is the cache key, therefore includes a hash of all those files.
    """
    function.__qualname__ += "_" + _hash_sources(Path(function.__code__.co_filename).parent)
    KERNELS[function.__qualname__] = numba.njit(cache=True, pipeline_class=KernelCompiler, **JIT_OPTIONS)(function)
    return cast(Function, KERNELS[function.__qualname__])


def internal_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a `function` that only kernels call, as a part of each of them.

    It is an intrinsic, because a dispatcher would need machine code of its own.
    """

    @cache
    def compile_function(types: tuple[Any, ...]) -> Any:
        return numba.njit(pipeline_class=InternalCompiler, **JIT_OPTIONS)(function)._compiler.compile(types, None)

    def define_call(_: Any, *types: Any) -> Any:
        result = compile_function(types)

        def generate_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            context.add_linking_libs([result.library])
            return context.call_internal(builder, result.fndesc, signature, arguments)

        return result.signature, generate_call

    # With a variadic signature, numba would pack the arguments into a tuple.
    names = ["typing_context", *function.__code__.co_varnames[: function.__code__.co_argcount]]
    update_wrapper(define_call, function, ("__module__", "__name__", "__qualname__", "__doc__"))
    parameters = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in names]
    define_call.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return cast(Function, intrinsic(define_call))
