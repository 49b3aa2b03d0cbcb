"""Building JᵀWJ and JᵀWr from the nonzero weights without forming the Jacobian J, and solving the system.

`derivatives` is indexed by [leaf, row]. `sources` has each leaf's weighting, and `offsets` its first parameter's index.
"""

import numpy as np
from llvmlite.binding import add_symbol
from numba import extending, types

from symglass.core.arrays import FloatArray, IntArray
from symglass.kernels.compilation import internal_kernel
from symglass.kernels.program import Weightings

# LAPACK is called directly, because numba's Cholesky copies and transposes, which takes longer than factorizing.
# It is linked by symbol name, because a kernel that contains an address cannot be cached.
add_symbol("symglass_dposv", extending.get_cython_function_address("scipy.linalg.cython_lapack", "dposv"))
_dposv = types.ExternalFunction("symglass_dposv", types.void(*[types.voidptr] * 8))
_UPPER_TRIANGLE = int(np.frombuffer(b"UUUU", np.int32)[0])  # a `char` in an array type that the kernel already uses


@internal_kernel
def _find_leaf_pairs(sources: IntArray, source_a: int, source_b: int) -> IntArray:
    """Return each unordered pair of a leaf of weighting `source_a` and a leaf of weighting `source_b`."""
    pairs, pair_count = np.empty((len(sources) * len(sources), 2), np.int64), 0
    for a in range(len(sources)):
        if sources[a] == source_a:
            for b in range(a + 1 if source_a == source_b else len(sources)):
                if sources[b] == source_b:
                    pairs[pair_count, 0], pairs[pair_count, 1] = a, b
                    pair_count += 1
    return pairs[:pair_count]


@internal_kernel
def _compute_moments(
    derivatives: FloatArray, weights: FloatArray, pairs: IntArray, weightings: Weightings, source_a: int, source_b: int
) -> FloatArray:
    """Return, as [pair of keys, pair of leaves], the row-weighted sums of key weights times leaf derivatives.

    The pairs of leaves are the last axis, so that the innermost loop is contiguous.
    """
    start, key, key_weight, width = weightings.start, weightings.key, weightings.weight, weightings.width[source_b]
    moments = np.zeros((weightings.width[source_a] * width, len(pairs)))
    if source_a == 0:
        weighted_derivatives = np.empty(len(weights))
        for pair in range(len(pairs)):
            a, b = pairs[pair, 0], pairs[pair, 1]
            if b == pairs[0, 1]:
                for row in range(len(weights)):
                    weighted_derivatives[row] = weights[row] * derivatives[a, row]
            moments[0, pair] = np.dot(weighted_derivatives, derivatives[b])
        return moments
    products = np.empty(len(pairs))
    for row in range(len(weights)):
        for pair in range(len(pairs)):
            a, b = np.uint64(pairs[pair, 0]), np.uint64(pairs[pair, 1])
            products[pair] = weights[row] * derivatives[a, row] * derivatives[b, row]
        for i in range(np.uint64(start[source_a, row]), np.uint64(start[source_a, row + 1])):
            end = i + np.uint64(1) if source_a == source_b else np.uint64(start[source_b, row + 1])
            for j in range(np.uint64(start[source_b, row]), end):
                key_pair, weight_product = np.uint64(key[i] * width + key[j]), key_weight[i] * key_weight[j]
                for pair in range(len(pairs)):
                    moments[key_pair, pair] += weight_product * products[pair]
    return moments


@internal_kernel
def _scatter_moments(
    output: FloatArray, moments: FloatArray, offsets: IntArray, pairs: IntArray, width: int, is_symmetric: bool
) -> None:
    """Add to `output` a block of `width` columns per pair. If `is_symmetric`, `moments` has only lower triangles."""
    for pair in range(len(pairs)):
        a, b = offsets[pairs[pair, 0]], offsets[pairs[pair, 1]]
        is_off_diagonal = pairs[pair, 0] != pairs[pair, 1]
        for i in range(len(moments) // width):
            for j in range(width):
                moment = moments[j * width + i if is_symmetric and j > i else i * width + j, pair]
                output[a + i, b + j] += moment
                if is_off_diagonal:
                    output[b + j, a + i] += moment


@internal_kernel
def build_normal_matrix(
    derivatives: FloatArray, weights: FloatArray, sources: IntArray, offsets: IntArray, weightings: Weightings
) -> FloatArray:
    """Return JᵀWJ for the row `weights`. The last leaf must hold the residuals, so that the last row is JᵀWr."""
    normal_matrix = np.zeros((offsets[-1] + 1, offsets[-1] + 1))
    for source_a in range(len(weightings.width)):
        for source_b in range(source_a + 1):
            pairs, width = _find_leaf_pairs(sources, source_a, source_b), weightings.width[source_b]
            if len(pairs):
                moments = _compute_moments(derivatives, weights, pairs, weightings, source_a, source_b)
                _scatter_moments(normal_matrix, moments, offsets, pairs, width, source_a == source_b)
    return normal_matrix


@internal_kernel
def solve_in_place(a: FloatArray, b: FloatArray) -> bool:
    """Overwrite `b` with a⁻¹b, reading the lower triangle of `a`. Return whether `a` is positive definite."""
    # These are DPOSV's argument names. The upper triangle in Fortran order is the lower one in C order.
    uplo, int_arguments = np.zeros(1, np.int32), np.zeros(4, np.int32)
    uplo[0], int_arguments[0], int_arguments[1] = _UPPER_TRIANGLE, len(b), 1
    n, nrhs, info = int_arguments[:1], int_arguments[1:], int_arguments[2:]
    _dposv(uplo.ctypes, n.ctypes, nrhs.ctypes, a.ctypes, n.ctypes, b.ctypes, n.ctypes, info.ctypes)
    return info[0] == 0
