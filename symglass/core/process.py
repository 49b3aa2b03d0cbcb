"""Interpreter-wide settings for the processes that symglass owns. The Python API never applies them."""

import atexit
import gc
import os

# Imports allocate about a million long-lived objects, which the default threshold would traverse many times.
GC_ALLOCATION_THRESHOLD = 1_000_000
ENVIRONMENT_DEFAULTS = {
    # LLVM's optimization level 3 lengthens the first run and does not speed up the kernels.
    "NUMBA_OPT": "2",
    # An idle OpenBLAS thread spins for 2 to this power cycles. With the default of 28, it occupies a core at import.
    "OPENBLAS_THREAD_TIMEOUT": "16",
    # pydantic would read the metadata of every installed package to find its plugins.
    "PYDANTIC_DISABLE_PLUGINS": "__all__",
    # Arrow's allocator otherwise retains freed memory, which numpy cannot reuse.
    "MIMALLOC_PURGE_DELAY": "0",
}


def configure_process() -> None:
    """Apply the settings. Call this before importing numpy or numba."""
    for name, value in ENVIRONMENT_DEFAULTS.items():
        os.environ.setdefault(name, value)
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)
    # The collections at interpreter shutdown skip frozen objects.
    atexit.register(gc.freeze)
