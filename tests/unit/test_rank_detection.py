"""The null space and the pseudoinverse of a normal matrix, against the singular value decomposition."""

import numpy as np
import pytest
from scipy import linalg

from symglass.regression.standard_errors import _compute_null_space, _compute_pseudoinverse


@pytest.mark.parametrize("nullity", [0, 1, 3])
def test_results_match_the_singular_value_decomposition(nullity):
    rng = np.random.default_rng(nullity)
    jacobian = rng.normal(size=(40, 8 - nullity)) @ rng.normal(size=(8 - nullity, 8))
    jacobian /= np.linalg.norm(jacobian, axis=0)
    matrix, expected = jacobian.T @ jacobian, linalg.null_space(jacobian, 1e-8)
    null_space = _compute_null_space(matrix)
    assert null_space.shape == (8, nullity)
    np.testing.assert_allclose(null_space @ null_space.T, expected @ expected.T, atol=1e-8)
    np.testing.assert_allclose(_compute_pseudoinverse(matrix), np.linalg.pinv(matrix, 1e-11), rtol=1e-6)
