"""Functions as problems: the user's own, and COCO's."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import NonlinearConstraint
from study_methods import Unlucky, Walker

from gradless import Choice, Real, compare
from gradless.cli import main
from gradless.studies import Function, Study
from gradless.studies.analysis.independent import IndependentResults
from gradless.studies.analysis.targets import TARGETS, hitting_times, share_reached
from gradless.studies.problems import coco

BOX = [(-5, 5)] * 3


def sphere(x):
    return float(x @ x)


def results_of(losses, evaluations=None):
    """Make results from each method's final values, by function and then repeat. Zero is the target."""
    n_functions, repeats = np.shape(next(iter(losses.values())))
    experiments, records = [], {}
    for method, table in losses.items():
        for name, row in enumerate(table):
            keys = [f"{method} {name} {repeat}" for repeat in range(repeats)]
            experiments.append({"protocol": "", "dataset": name, "method": method, "folds": 1, "keys": keys})
            for key, loss in zip(keys, row, strict=True):
                used = (evaluations or {}).get(method, 99)
                records[key] = {"loss": loss, "evaluations": used, "stop_reason": "" if loss else "target"}
    datasets = [{"name": name, "kind": "function"} for name in range(n_functions)]
    return IndependentResults({"datasets": datasets, "trials": experiments}, records)


def test_every_method_starts_where_the_others_do_and_spends_the_same_budget(monkeypatch):
    seen = []
    monkeypatch.setattr(np, "cumprod", lambda x: seen.append(x) or sphere(x))
    study = compare({"f": (lambda x: np.cumprod(x), BOX)}, ["random", Walker], repeats=3, max_evals=40)
    starts = np.reshape(seen, (3, 2, 40, 3))[:, :, 0]
    assert (starts[:, 0] == starts[:, 1]).all()
    assert len(np.unique(starts)) == 9
    least = np.square(seen).sum(axis=1).reshape(3, 2, 40).min(axis=2)
    np.testing.assert_allclose(study.runs["loss"], least.T.ravel())
    assert list(study.runs)[:6] == ["dataset", "method", "repeat", "fold", "loss", "evaluations"]


def test_each_function_has_starts_of_its_own():
    runs = compare(dict.fromkeys("ab", (sphere, BOX)), "random", repeats=3, max_evals=1).runs
    assert runs["loss"].nunique() == 6


def test_a_real_difference_is_found_and_too_few_runs_are_said_to_be():
    function, methods = Function(sphere, BOX, minimum=0), ["random", "nelder-mead"]
    study = compare(function, methods, max_evals=300)
    assert re.search("sphere: nelder-mead leads.* really better than random", study.verdict)
    assert study.tests["p_value"].item() == pytest.approx(stats.mannwhitneyu(range(15), range(15, 30))[1])
    assert study.summary["targets"].is_monotonic_increasing
    assert "at least 4 repeats" in compare(function, methods, max_evals=30, repeats=3).verdict


@pytest.mark.parametrize("n_functions", [1, 8])
def test_a_method_is_seldom_called_different_from_itself_anywhere_in_a_study(n_functions):
    rng, trials = np.random.default_rng(0), 100 if n_functions == 1 else 25
    studies = [
        results_of(dict(zip("ab", rng.lognormal(size=(2, n_functions, 12)), strict=True)))
        for _ in range(trials)
    ]
    assert np.mean([any(pair.real for *_, pair in study.tests()) for study in studies]) <= 0.06


def test_runs_that_reach_the_target_are_told_apart_by_their_evaluations():
    losses = {"slow": [[0] * 6], "quick": [[0] * 6], "never": [[1e-7] * 6]}
    (pairs,) = results_of(losses, {"slow": 90, "quick": 50, "never": 9}).pairs.values()
    real = {(pair.better, pair.worse) for pair in pairs if pair.real}
    assert real == {("quick", "slow"), ("quick", "never"), ("slow", "never")}


def test_ties_prove_no_more_than_the_number_of_runs_allows():
    ((pair,),) = results_of({"a": [[1] * 3], "b": [[2] * 3]}).pairs.values()
    assert (pair.better, pair.p_value) == ("a", 2 / 20)


def test_the_scale_of_one_function_does_not_decide_across_them():
    better = np.arange(1.0, 4) * np.ones((10, 1))
    worse = better + 5
    better[0] = 1e9
    (pair,) = results_of({"a": better, "b": worse}).ranking.pairs
    assert (pair.better, pair.real) == ("a", True)


def test_hitting_times_and_their_distribution():
    times = hitting_times([1, 4, 9], [50.0, 1.0, 0.2], [100, 10, 1, 0.1])
    assert times.tolist() == [1, 4, 4, np.inf]
    assert share_reached(times, [0.5, 1, 4, 1e9]).tolist() == [0, 0.25, 0.75, 0.75]
    assert (len(TARGETS), TARGETS[0], TARGETS[-1]) == (51, 100, pytest.approx(1e-8))


def test_a_data_profile_counts_simplex_gradients_until_the_gain_is_nearly_made():
    results = results_of({"a": [[2.0]], "b": [[11.0]]})
    results.plan["datasets"][0] |= {"size": 4, "minimum": None}
    results.records["a 0 0"]["curve"] = {"evaluations": [1, 10, 20], "loss": [102, 12.5, 2]}
    results.records["b 0 0"]["curve"] = {"evaluations": [1, 5], "loss": [102, 11]}
    assert {name: times.item() for name, times in results.profile_times(0.1).items()} == {"a": 4, "b": 1}
    assert results.profile_times(0.01)["b"] == np.inf


def test_constraints_noise_and_failures_are_scored_fairly(tmp_path):
    rng = np.random.default_rng(0)
    functions = {
        "bounded below": Function(sphere, BOX, constraints=NonlinearConstraint(np.sum, 3, np.inf), minimum=3),
        "infeasible": Function(sphere, BOX, constraints=NonlinearConstraint(np.sum, 99, np.inf)),
        "noisy": Function(lambda x: rng.normal(), BOX, noisy=True),
        "broken": Function(lambda x: x[99], BOX),
    }
    study = compare(functions, [Walker, Unlucky], repeats=4, max_evals=150, out=tmp_path)
    losses = study.runs.query("error == ''").groupby("dataset")["loss"]
    assert losses.min()["bounded below"] >= 3 - 1e-5
    assert losses.min()["infeasible"] == np.inf
    assert losses.mean()["noisy"] > -1  # The lowest draw is about -2.6.
    assert "runs failed" in study.verdict
    assert "broken: No run finished." in study.verdict
    assert Study.open(tmp_path).verdict == study.verdict


def test_a_lucky_estimate_of_a_noisy_function_reaches_no_target(tmp_path):
    rng = np.random.default_rng(0)
    noisy, exact = Function(lambda x: rng.normal(), BOX, minimum=0), Function(sphere, BOX, minimum=0)
    alone, both, without = (
        compare(functions, "random", repeats=6, max_evals=60)
        for functions in ({"noisy": noisy}, {"noisy": noisy, "exact": exact}, {"exact": exact})
    )
    assert (alone.runs["loss"] < 0).any()
    assert "Targets" not in alone.verdict + alone.write(tmp_path).read_text("utf-8")
    assert both.verdict.splitlines()[0] == without.verdict.splitlines()[0]
    assert both.summary["targets"].isna().to_dict() == {("noisy", "random"): True, ("exact", "random"): False}


def test_the_command_takes_a_function_by_its_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("own_problems.py").write_text("slope = sum, [(0, 1)]")
    with pytest.raises(SystemExit):
        main(["compare", "own_problems.py:slope", "--methods", "random", "--max-evals", "9"])
    assert "slope: random has a median" in capsys.readouterr().out


@pytest.mark.usefixtures("no_drawing")
def test_tables_and_functions_share_a_study_that_resumes_until_a_function_changes(tmp_path):
    def study(power, **settings):
        problems = {"iris": "iris", "f": Function(lambda x: np.sum(x**power), BOX)}
        methods = ["random", "linear"]
        return compare(problems, methods, out=tmp_path, folds=2, max_evals=20, activation="tanh", **settings)

    assert study(2).runs.groupby(["dataset", "method"]).size().tolist() == [15, 2, 2]
    assert (study(2).n_reused, study(4).n_reused) == (19, 4)
    assert {"accuracy.tex", "functions-final.tex"} <= {path.name for path in tmp_path.glob("tables/*")}
    assert study(2).summary["loss"].count() == 2


def test_workers_give_the_same_runs():
    offset = 1.0
    problem = Function(lambda x: sphere(x - offset), BOX)
    one, two = (
        compare(problem, [Walker, "scipy:Powell"], max_evals=50, repeats=2, jobs=j).runs for j in (1, 2)
    )
    pd.testing.assert_frame_equal(one.drop(columns="cpu_seconds"), two.drop(columns="cpu_seconds"))


@pytest.fixture
def cocoex():
    return pytest.importorskip("cocoex", reason="It comes with the extra bbob.")


def test_our_share_of_targets_is_that_of_cocos_own_logger(cocoex, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    observer, logged, begin = cocoex.Observer("bbob", "result_folder: log"), [], coco.CocoFunction.__init__

    def observed(self, suite, number, size, instance):
        begin(self, suite, number, size, instance)
        for _, problem in logged[-1:]:
            problem.free()
        suite = cocoex.Suite(suite, f"instances: {instance}", f"dimensions: {size}")
        self.value = suite.get_problem(number - 1, observer)
        logged.append((suite, self.value))

    monkeypatch.setattr(coco.CocoFunction, "__init__", observed)
    study = compare("bbob:2", "nelder-mead", repeats=2, max_evals=400)
    logged[-1][1].free()

    theirs = []
    for path in Path("exdata").rglob("*.dat"):
        for run in re.split("(?m)^%.*\n", path.read_text())[1:]:
            evaluations, errors = np.loadtxt(run.splitlines(), usecols=(0, 2), ndmin=2).T
            theirs += [evaluations[errors <= target].min(initial=np.inf) for target in np.logspace(2, -8, 51)]
    (ours,) = IndependentResults.of(study.results, "function").target_times.values()
    assert sorted(2 * ours) == sorted(theirs)
    assert 0.3 < np.isfinite(theirs).mean() == pytest.approx(study.summary["targets"].mean())


@pytest.mark.usefixtures("cocoex")
@pytest.mark.parametrize("suite", ["bbob-mixint:5:1", "bbob-constrained:2:1", "bbob-largescale:20:1"])
def test_the_other_suites_know_their_minima(suite, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs = compare(
        suite, "nelder-mead" if "constr" in suite else "coordinate", repeats=2, max_evals=2000
    ).runs
    assert runs["loss"].between(0, 1e-2).all()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("problem", "settings", "message"),
    [
        (sphere, {}, "needs its bounds"),
        ((sphere, [(1, 0)]), {}, "reversed"),
        ((sphere, BOX), {"methods": ["random", "linear"]}, "linear is a model of a table"),
        ((sphere, BOX), {"scoring": "f1"}, "scoring applies to tables"),
        ((sphere, BOX), {"target": "y"}, "target applies to tables"),
        ((sphere, BOX), {"activation": "tanh"}, "no setting 'activation' for a function"),
        ("iris", {"max_steps": 9}, "no setting 'max_steps' for a table"),
        ("nowhere:f", {}, "no file, and cannot be imported"),
        ("bbob", {}, "Write bbob:10"),
        ("bbob:7", {}, "variables, and not 7"),
        ("bbob:2:20-25", {}, "functions 1 to 24"),
        ("bbob-biobj:2", {}, "a study takes bbob, "),
    ],
)
def test_a_bad_request_is_refused(problem, settings, message, request):
    if str(problem).startswith("bbob:"):
        request.getfixturevalue("cocoex")
    with pytest.raises(ValueError, match=message):
        compare(problem, **{"methods": "random"} | settings)


def test_named_variables_start_each_repeat_at_another_point_that_all_methods_share():
    variables = {"rate": Real(1e-6, 1, log=True), "kind": Choice(["a", "b", "c"])}
    starts = []

    def loss(point):
        starts.append((point["rate"], point["kind"]))
        return point["rate"]

    curves = compare(Function(loss, variables=variables), ["nelder-mead", "annealing"], max_evals=1).curves
    assert curves.groupby("repeat")["loss"].nunique().max() == 1
    assert curves["loss"].nunique() == 15
    assert curves["loss"].median() < 0.05
    assert {kind for _, kind in starts} == set("abc")
