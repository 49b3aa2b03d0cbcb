"""Minibatch training by AdamW in single precision, with the learning-rate schedule that scikit-learn lacks."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from symglass.core.arrays import FloatArray, IntArray

type SingleArray = NDArray[np.float32]

MOMENTUM_RATE, VARIANCE_RATE, MIN_GRADIENT_SCALE = 0.1, 0.01, 1e-6
WARMUP_STEP_COUNT = 50
HUBER_SCALE = 0.5  # in standard deviations of the target


class Adam:
    """`parameters` and `gradients` are views of flat arrays, so the cost of an update is that of one array."""

    def __init__(self, parameters: Sequence[FloatArray], learning_rate: float, weight_decay: float) -> None:
        self._learning_rate, self._weight_decay = learning_rate, weight_decay
        self._values = np.concatenate([array.ravel() for array in parameters], dtype=np.float32)
        self._gradient, self._momentum, self.gradient_variance = np.zeros((3, len(self._values)), np.float32)
        ends = np.cumsum([array.size for array in parameters])
        self.parameters, self.gradients = (
            [part.reshape(array.shape) for part, array in zip(np.split(flat_array, ends), parameters)]
            for flat_array in (self._values, self._gradient)
        )

    def update_parameters(self, step: int, step_count: int) -> None:
        """Apply `gradients`, at a learning rate that falls linearly to zero at `step_count`."""
        rate = self._learning_rate * min((step + 1) / WARMUP_STEP_COUNT, 1) * (1 - step / step_count)
        self._momentum += MOMENTUM_RATE * (self._gradient - self._momentum)
        self.gradient_variance += max(VARIANCE_RATE, 1 / (step + 1)) * (self._gradient**2 - self.gradient_variance)
        self._values *= 1 - rate * self._weight_decay
        self._values -= rate * self._momentum / (np.sqrt(self.gradient_variance) + MIN_GRADIENT_SCALE)


def sample_batches(weights: FloatArray, shape: tuple[int, ...], rng: np.random.Generator) -> Iterator[IntArray]:
    """Yield `shape[0]` arrays of row indices. Systematic sampling draws each row in proportion to its weight."""
    count = int(np.prod(shape))
    repeats = np.diff(np.ceil(np.r_[0, np.cumsum(weights)] / weights.sum() * count).clip(0, count)).astype(int)
    return iter(np.resize(rng.permutation(np.repeat(np.arange(len(weights)), repeats)), shape))


def differentiate_huber_loss(residuals: np.ndarray) -> np.ndarray:
    return np.asarray(residuals / np.sqrt(1 + (residuals / HUBER_SCALE) ** 2))
