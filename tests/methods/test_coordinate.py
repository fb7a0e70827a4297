import numpy as np
import pytest

from gradless.methods import Coordinate
from gradless.search import Limits, Search, Space, Stop


def trials(function, space, count, **options):
    points = []
    search = Search(
        Coordinate(**{"restarts": 0} | options),
        space,
        Limits(max_evals=count),
        0,
        lambda batch: points.append(batch[0].copy()) or [function(batch[0])],
    )
    search.finish()
    return np.array(points), search


def test_a_first_visit_tries_a_step_then_its_opposite_then_the_vertex():
    points, _ = trials(lambda x: (x[0] + 1) ** 2, Space.around([0.0]), 4)
    assert points[:, 0] == pytest.approx([0, 0.3, -0.3, -1])


def test_a_later_visit_finds_the_vertex_from_one_trial():
    def bowl(x):
        return (x[0] - 1) ** 2 + (x[1] - 1) ** 2 + x[0] * x[1]

    points, _ = trials(bowl, Space.around([0.0, 0.0], scale=0.5), 9, momentum=0)
    # The first sweep ends at (1, 3/8), and along x[0] the minimum is then 1 - (3/8)/2.
    assert points[5] == pytest.approx([1, 0.375])
    assert points[7] == pytest.approx([0.8125, 0.375])


def test_pattern_moves_speed_up_a_narrow_valley():
    def valley(x):
        return (x[0] + x[1]) ** 2 + 200 * (x[0] - x[1]) ** 2

    with_them, without = (trials(valley, Space.around([3.0, 3.0]), 600, momentum=m)[1] for m in (0.9, 0))
    assert with_them.best_value < without.best_value / 100


def test_restarts_leave_a_local_minimum():
    def ripples(x):
        return x @ x / 20 - np.cos(3 * x).sum()

    stuck, freed = (
        trials(ripples, Space.around([2.1, -2.1], scale=2), 9999, restarts=n)[1] for n in (0, None)
    )
    assert (stuck.stop, freed.stop) == (Stop.CONVERGED, Stop.MAX_EVALS)
    assert freed.best_value == pytest.approx(-2)
    assert stuck.best_value > -1.9


def test_steps_grow_on_the_flat_side_of_an_edge():
    assert (
        trials(lambda x: np.floor(abs(x - 7)).sum(), Space.around(np.zeros(4), scale=0.5), 999)[1].best_value
        == 0
    )


def test_it_converges_where_rounding_hides_the_last_steps():
    assert trials(lambda x: 1 + (x @ x), Space.around(np.ones(3)), 5000)[1].stop == Stop.CONVERGED


def test_steps_grow_to_cross_a_plateau():
    assert trials(lambda x: float(x[0] > -5), Space.around([0.0]), 100)[1].best_value == 0


@pytest.mark.parametrize(("grid", "expected"), [(0.0, 1.3), (0.5, 1.5)])
def test_it_converges_on_and_off_a_grid(grid, expected):
    _, search = trials(
        lambda x: np.abs(x - 1.3).sum(), Space.around(np.zeros(3), grid=grid, min_step=1e-9), 5000
    )
    assert search.stop == Stop.CONVERGED
    assert search.best == pytest.approx(expected, abs=1e-6)
