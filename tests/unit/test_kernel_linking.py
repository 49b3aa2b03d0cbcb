"""The numba pipelines, on small kernels that new processes compile into an empty cache."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import REPOSITORY_ROOT

KERNEL_SOURCE = """
from typing import NamedTuple

import numpy as np

from symglass.kernels.compilation import internal_kernel, kernel

class Pair(NamedTuple):
    a: np.ndarray
    b: np.ndarray

@internal_kernel
def select_field(pair, index):
    field = pair.a
    if index:
        field = pair.b
    return field

@kernel
def get_second(pair):
    return select_field(pair, 1)

@kernel
def combine_fields(pair):
    return Pair(get_second(pair), select_field(pair, 0))
"""
CALL_SOURCE = """
import sys
import numpy as np
from toy_kernels import Pair, combine_fields, get_second

pair = Pair(np.zeros(2), np.ones(3))
"""
CHECK_SOURCE = """
count_references = lambda: [sys.getrefcount(array) for array in pair]
expected_counts = count_references()
for _ in range(100):
    assert [list(array) for array in combine_fields(pair)] == [[1, 1, 1], [0, 0]]
assert count_references() == expected_counts
print(*(len(kernel.stats.cache_hits) for kernel in (combine_fields, get_second)))
"""


@pytest.fixture
def run_script(tmp_path):
    (tmp_path / "toy_kernels.py").write_text(KERNEL_SOURCE)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": str(REPOSITORY_ROOT)}

    def run_source(source):
        command = [sys.executable, "-c", CALL_SOURCE + source]
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    return run_source


def test_cached_caller_loads_or_recompiles_its_callee(run_script, tmp_path):
    assert run_script(CHECK_SOURCE) == "0 0"
    assert run_script(CHECK_SOURCE) == "1 1"
    for path in (tmp_path / "cache").rglob("*get_second*"):
        path.unlink()
    assert run_script(CHECK_SOURCE) == "1 0"


def test_concurrent_first_runs_leave_a_usable_cache(run_script):
    # Compiling another function first changes numba's counter, on which no symbol may depend.
    prefixes = ["", "import numba; numba.njit(lambda: 0)()"]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run_script, [prefix + CHECK_SOURCE for prefix in prefixes]))
    assert run_script(CHECK_SOURCE) == "1 1"


@pytest.mark.skipif(os.process_cpu_count() < 2, reason="Compiling in the background needs two cores.")
def test_background_process_compiles_into_the_cache(run_script):
    source = """
from symglass.kernels.compilation import compile_in_background, is_cached
with compile_in_background(get_second, pair):
    assert not is_cached(combine_fields)
assert is_cached(get_second)
"""
    assert run_script(source + CHECK_SOURCE) == "0 1"
