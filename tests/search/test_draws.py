import numpy as np
from numba import njit
from scipy import stats

from gradless.compiling import scalars
from gradless.search import draws


@njit
def sample(status, count):
    table, stream = np.empty((count, 4)), draws.reserve(status, count)
    for row in range(count):
        table[row, 0], table[row, 1] = draws.uniform_pair(stream, row)
        table[row, 2], table[row, 3] = draws.uniform(status), draws.below(status, 7)
    return table, draws.coin_flips(status)


def test_the_bits_are_splitmix64s():
    _, bits = sample(scalars(random=np.uint64(0)), 0)
    assert bits % 2**64 == 0xE220A8397B1DCDAF


def test_draws_are_uniform_and_independent():
    table, _ = sample(scalars(random=np.uint64(0)), 20_000)
    assert all(stats.kstest(column, "uniform").pvalue > 1e-3 for column in table.T[:3])
    assert stats.chisquare(np.bincount(table[:, 3].astype(int))).pvalue > 1e-3
    assert table[:, 3].max() == 6
    with_the_next = np.hstack([table[:-1], table[1:]])
    assert np.abs(np.corrcoef(with_the_next.T) - np.eye(8)).max() < 0.03
