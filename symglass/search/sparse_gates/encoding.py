"""The inputs of the teacher: views of a composition in which chemically similar glasses are close."""

from collections.abc import Callable

import numpy as np

from symglass.chemistry.formulas import count_atoms
from symglass.core.arrays import FloatArray
from symglass.equation.glasses import Glasses
from symglass.expression.tree import LeafType
from symglass.search.sparse_gates.adam import SingleArray
from symglass.search.sparse_gates.terms import MIN_RELATIVE_STD, TermBasis

FRACTION_EXPONENT = 0.6  # the first percent of a component has a larger effect than the fiftieth
# The total variance of: components and elements as fractions of the atoms, descriptors per mole and per atom, and
# the other inputs. Elements relate NaF to Na2O, and GeSe2 to Ge and Se.
BLOCK_VARIANCES = (0.2, 0.4, 0.2, 0.2, 0.5)
FRACTION_BLOCK_COUNT = 2  # these blocks have one scale each, so that a rare component has a small variance

type Encoder = Callable[[Glasses], SingleArray]


def create_encoder(glasses: Glasses, basis: TermBasis) -> Encoder:
    """Return a function that gives features as [glass, feature], standardized on `glasses`."""
    formulas = [count_atoms(name) for name in glasses.components]
    elements = sorted({element for formula in formulas for element in formula})
    counts = [formula.get(element, 0.0) for formula in formulas for element in elements]
    stoichiometry = np.reshape(counts, (len(formulas), len(elements)))
    atom_counts, input_mask = stoichiometry.sum(axis=1), basis.get_mask(LeafType.COLUMN, LeafType.LEVEL)
    descriptors = basis.transform[: len(formulas), basis.get_mask(LeafType.AVG)]

    def compute_blocks(rows: Glasses) -> list[FloatArray]:
        per_atom = rows.fractions / (rows.fractions @ atom_counts)[:, None].clip(1e-300)
        shares = [values**FRACTION_EXPONENT for values in (per_atom * atom_counts, per_atom @ stoichiometry)]
        other_inputs = basis.encode_inputs(rows) @ basis.transform[:, input_mask]
        return [*shares, rows.fractions @ descriptors, per_atom @ descriptors, other_inputs]

    blocks, factors = compute_blocks(glasses), []
    for index, (block, variance) in enumerate(zip(blocks, BLOCK_VARIANCES)):
        stds = block.std(axis=0) + MIN_RELATIVE_STD * np.abs(block.mean(axis=0))
        scales = np.linalg.norm(stds) if index < FRACTION_BLOCK_COUNT else stds * np.sqrt(len(stds))
        factors.append(np.sqrt(variance) / np.where(scales > 0, scales, 1) * np.ones(len(stds)))
    means, scale_factors = np.hstack(blocks).mean(axis=0), np.concatenate(factors)
    return lambda rows: ((np.hstack(compute_blocks(rows)) - means) * scale_factors).astype(np.float32)
