"""Random draws for compiled methods, from SplitMix64 (Steele, Lea and Flood, 2014).

Its state is one counter, `status.random`, so it is saved with the search, and a loop of draws has no
dependence from one to the next and runs on vector lanes. NumPy's generators offer neither inside Numba.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gradless.compiling import Scalars, inline, routine
from gradless.search.space import Vector

Draws = NDArray[np.uint64]

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))

# Taylor series in the square of the argument, from the lowest power up. Each is good to about 1e-9.
# They are summed with no loop, which a large kernel would not unroll.
_ATANH = tuple(1 / k for k in (1, 3, 5, 7, 9))
_SINE = tuple((-1) ** (k // 2) / math.factorial(k) for k in (1, 3, 5, 7, 9, 11, 13))
_COSINE = tuple((-1) ** (k // 2) / math.factorial(k) for k in (0, 2, 4, 6, 8, 10, 12, 14))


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


@inline
def normal(status: Scalars) -> float:
    """A draw from N(0, 1). For many, `fill_normal` is several times as quick."""
    return _normal_pair(reserve(status, 1), 0)[0]


@routine
def fill_normal(status: Scalars, draws: Vector) -> None:
    """Fill a vector with draws from N(0, 1). Fill a whole generation at once, as `matrix.reshape(-1)`."""
    half = len(draws) // 2
    stream, first, second = reserve(status, half), draws[:half], draws[half:]
    for i in range(half):
        first[i], second[i] = _normal_pair(stream, i)
    if len(draws) % 2:
        draws[-1] = normal(status)


@inline
def _normal_pair(stream: np.uint64, index: int) -> tuple[float, float]:
    """Box and Muller (1958). A call of the C library's log, sin or cos would keep a loop off the lanes."""
    first, second = uniform_pair(stream, index)
    radius = math.sqrt(-2.0 * _log(first + 2.0**-33))
    half_angle = math.pi * (second - 0.5)
    x, s, c = half_angle * half_angle, _SINE, _COSINE
    sine = half_angle * (s[0] + x * (s[1] + x * (s[2] + x * (s[3] + x * (s[4] + x * (s[5] + x * s[6]))))))
    cosine = c[0] + x * (c[1] + x * (c[2] + x * (c[3] + x * (c[4] + x * (c[5] + x * (c[6] + x * c[7]))))))
    return radius * (cosine * cosine - sine * sine), radius * (2.0 * sine * cosine)


@inline
def _log(value: float) -> float:
    """For value = m 2^e with m near 1, log value = e log 2 + 2 atanh((m - 1) / (m + 1))."""
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _ROOT_HALF) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    x, a = ratio * ratio, _ATANH
    series = a[0] + x * (a[1] + x * (a[2] + x * (a[3] + x * a[4])))
    return float(np.int32(exponent)) * math.log(2.0) + 2.0 * ratio * series
