"""Random draws for compiled methods, from SplitMix64 (Steele, Lea and Flood, 2014).

Its state is one counter, `status.random`, so it is saved with the search, and a loop of draws has no
dependence from one to the next and runs on vector lanes. NumPy's generators offer neither inside Numba.
"""

import numpy as np
from numpy.typing import NDArray

from gradless.compiling import Scalars, inline
from gradless.search.space import Vector

Draws = NDArray[np.uint64]

_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@inline
def reserve(status: Scalars, count: int) -> np.uint64:
    """Set `count` draws aside for `uniform_pair`, and return their stream."""
    stream = status.random
    status.random = stream + np.uint64(count) * _GAMMA
    return stream


@inline
def _mixed(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def _bits(stream: np.uint64, index: int) -> np.uint64:
    return _mixed(stream + np.uint64(index + 1) * _GAMMA)


@inline
def fill_bits(status: Scalars, draws: Draws) -> None:
    """Make many draws, for `pair_of`. Without AVX-512 they are slow amid the arithmetic that uses them."""
    counter = reserve(status, len(draws))
    for i in range(len(draws)):
        counter += _GAMMA
        draws[i] = _mixed(counter)


@inline
def uniform_pair(stream: np.uint64, index: int) -> tuple[float, float]:
    """Draw number `index` of a reserved stream, as a pair."""
    return pair_of(_bits(stream, index))


@inline
def pair_of(bits: np.uint64) -> tuple[float, float]:
    """One draw as two numbers from U[0, 1), with 32 bits each."""
    # Signed 32-bit integers convert to floats on vector lanes on every CPU; 64-bit ones do not.
    first, second = np.int32(bits >> np.uint64(32)), np.int32(bits)
    return float(first) * 2.0**-32 + 0.5, float(second) * 2.0**-32 + 0.5


@inline
def uniform(status: Scalars) -> float:
    """A draw from U[0, 1)."""
    return float(np.int64(_bits(reserve(status, 1), 0) >> np.uint64(11))) * 2.0**-53


@inline
def coin_flips(status: Scalars) -> np.int64:
    """64 random bits."""
    return np.int64(_bits(reserve(status, 1), 0))


@inline
def below(status: Scalars, count: int) -> int:
    """A whole number from 0 to `count` - 1."""
    return int(uniform(status) * count)


@inline
def fill_uniform(status: Scalars, low: Vector, width: Vector, point: Vector) -> None:
    """Draw `point` uniformly from a box."""
    stream = reserve(status, len(point))
    for i in range(len(point)):
        point[i] = low[i] + width[i] * uniform_pair(stream, i)[0]


@inline
def add_noise(status: Scalars, size: float, scale: Vector, point: Vector) -> None:
    """Add a draw from U[-size, size] times its `scale` to each variable."""
    stream = reserve(status, len(point))
    for i in range(len(point)):
        point[i] += size * scale[i] * (2.0 * uniform_pair(stream, i)[0] - 1.0)
