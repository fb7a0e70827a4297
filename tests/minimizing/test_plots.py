"""The saw-tooth and convergence plots."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure

from gradless import minimize
from gradless.minimizing import plot_convergence, plot_saw_tooth


def wave(x):
    return np.sin(x[0]) + np.sin(10 * x[0] / 3)


@pytest.mark.parametrize("max_evals", [2, 12])
def test_the_saw_tooth_lies_under_the_function_and_touches_it_at_each_point(max_evals):
    ax = plot_saw_tooth(wave, [(2.7, 7.5)], 4.4, max_evals=max_evals, ax=Figure().subplots())
    curve, teeth, bound, points = (np.array(line.get_data()) for line in ax.lines)
    assert (np.interp(curve[0], *teeth) <= curve[1] + 1e-12).all()
    assert np.interp(points[0], *teeth) == pytest.approx(points[1])
    assert (points.shape[1], bound[1, 0]) == (max_evals, pytest.approx(teeth[1].min()))
    with pytest.raises(ValueError, match="one variable"):
        plot_saw_tooth(wave, [(0, 1)] * 2, 4.4)


def test_convergence_draws_each_history_and_keeps_labels_as_text():
    result = minimize(wave, bounds=[(2.7, 7.5)], max_evals=50)
    (line,) = plot_convergence(result, ax=Figure().subplots()).lines
    assert line.get_xydata()[-1].tolist() == [50, result.fun]
    runs = {"_first": result, r"$\nonsense$": result}
    ax = plot_convergence(runs, against="seconds", ax=Figure().subplots())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(runs)
    ax.figure.savefig(io.BytesIO())
    with pytest.raises(TypeError, match="fitted estimator"):
        plot_convergence({"a": 1})
