import numpy as np
import pandas as pd
import pytest
from study_methods import Unlucky, Walker

from gradless import compare, load_dataset
from gradless.data.inputs.encoding import Encoder
from gradless.data.problem import read_problem
from gradless.methods import RandomSearch
from gradless.studies import Backprop
from gradless.studies.planning.entrants import make_entrants
from gradless.studies.planning.plan import Experiment, list_runs
from gradless.studies.planning.problem import Design
from gradless.studies.problems.datasets import bundled, read_dataset
from gradless.studies.problems.tables import TableProblem

QUICK = {"folds": 3, "max_evals": 100, "hidden_layer_sizes": (3,)}
TIMES = ["cpu_seconds", "selection_seconds"]


def test_every_method_gets_every_fold_and_the_same_budget(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runs = compare(["iris", "ecoli"], ["coordinate", RandomSearch, Walker(0.1)], repeats=2, **QUICK).runs
    assert runs.groupby(["dataset", "method"]).size().tolist() == [6] * 6
    assert set(runs["method"]) == {"coordinate", "random", "Walker(step=0.1)"}
    assert set(runs["evaluations"]) == {100}
    assert set(runs["error"]) == {""}
    assert capsys.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


def test_fits_and_the_choice_of_size_see_the_same_training_rows_and_whole_groups(monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=60), "patient": np.arange(60) // 4, "y": np.arange(60) % 2})
    seen, fit = [], Encoder.fit
    monkeypatch.setattr(Encoder, "fit", lambda X, *rest, **named: seen.append(X) or fit(X, *rest, **named))
    compare(
        table, ["coordinate", "backprop"], folds=3, max_evals=20
    )  # so that no warm-up fit is counted below
    seen.clear()
    compare(table, ["coordinate", "backprop"], folds=3, max_evals=20, hidden_choices=[2, 3], group="patient")

    runs = [[set(X.index) for X in seen[start : start + 7]] for start in range(0, len(seen), 7)]
    assert len(runs) == 6
    for *inner, training in runs:
        assert len(training) == 40
        assert all(rows < training for rows in inner)
        assert all(set(np.bincount(table["patient"][list(rows)])) == {0, 4} for rows in [*inner, training])
    assert [run[-1] for run in runs[::2]] == [run[-1] for run in runs[1::2]]
    assert all(list(X.columns) == ["x"] for X in seen)


def test_shuffled_labels_score_at_chance_though_the_training_rows_are_learnt():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(200, 12)), rng.permutation(200) % 2
    runs = compare(data, "coordinate", folds=5, max_evals=3000, hidden_choices=[4, 8], alpha=0.0).runs
    assert runs["train_accuracy"].mean() > 0.75
    assert runs["test_accuracy"].mean() == pytest.approx(0.5, abs=0.09)


def test_a_real_difference_is_found_and_another_seed_is_none():
    methods = {"one": "coordinate", "two": {"random_state": 1}, "random": "random"}
    study = compare("balance", methods, max_evals=1000, hidden_layer_sizes=(8,))
    real = study.tests.query("real and measure == 'test_score'")
    assert set(zip(real["better"], real["worse"], strict=True)) == {("one", "random"), ("two", "random")}
    assert "really better than random" in study.verdict
    assert study.summary.loc[("balance", "one"), "loss"] != study.summary.loc[("balance", "two"), "loss"]


def test_losses_are_compared_only_on_one_objective():
    study = compare("iris", {"a": "coordinate", "b": "random", "free": {"alpha": 0.0}}, **QUICK)
    losses = study.tests.query("measure == 'loss'")
    assert {*losses["better"], *losses["worse"]} == {"a", "b"}
    assert "among the 2 that minimise the same function" in study.verdict


def test_a_study_asks_for_one_search_and_compares_no_other_losses():
    methods = {"a": {}, "b": {"effort": None, "random_state": 1}}
    plain = compare("iris", methods, **QUICK)
    assert [experiment["settings"]["effort"] for experiment in plain.results.experiments] == ["plain"] * 2
    assert "loss" in set(plain.tests["measure"])
    quick = compare("iris", methods | {"b": {"random_state": 1}}, effort="quick", **QUICK)
    assert set(quick.tests["measure"]) == {"test_score"}


def test_each_repeat_has_new_folds_and_each_run_a_seed_that_all_methods_share():
    entrants = make_entrants(["coordinate", "random"], {}, ())
    table = TableProblem(bundled("iris"), design=Design(3, 4, 0))
    cases = [run.case for run in list_runs([Experiment(table, entrant) for entrant in entrants])]
    assert len({table.splits.split(case.repeat, case.fold).test.tobytes() for case in cases}) == 12
    assert len({case.seed for case in cases}) == 12
    assert cases[::2] == cases[1::2]


def test_the_hidden_size_that_was_chosen_is_the_one_fitted():
    X = np.random.default_rng(0).uniform(-1, 1, (150, 2))
    study = compare((X, X[:, 0] * X[:, 1] > 0), "coordinate", folds=2, max_evals=2000, hidden_choices=[1, 8])
    assert set(study.runs["hidden"]) == {"8"}


@pytest.mark.parametrize("reference", ["linear", "backprop"])
def test_references_weigh_the_classes_as_the_methods_do(reference):
    rare = np.arange(200) % 10 == 0
    data = np.random.default_rng(0).normal(size=(200, 1)), rare
    study = compare(data, reference, folds=2, class_weight={False: 1, True: 1000})
    assert study.summary["test_score"].item() < 0.5  # Unweighted, it is 0.9.


def test_repeats_narrow_an_interval_but_not_its_allowance_for_shared_rows():
    study = compare("iris", "linear", folds=3, repeats=4)
    expected = 2.200985 * study.runs["test_accuracy"].std() * (1 / 12 + 1 / 2) ** 0.5  # t with 11 degrees
    assert study.summary["margin"].item() == pytest.approx(expected)


def test_a_curve_ends_where_its_fit_did():
    for record in compare("iris", "coordinate", **QUICK).results.records.values():
        assert record["curve"]["evaluations"][-1] == record["evaluations"]
        assert record["curve"]["loss"][-1] == pytest.approx(record["loss"], rel=1e-5)


def test_a_column_that_looks_like_a_row_number_is_an_input_only_if_kept():
    table = pd.DataFrame({"id": range(90), "x": np.random.default_rng(0).normal(size=90)})
    table["y"] = np.repeat(["a", "b"], 45)
    left_out, kept = (
        compare(table, ["linear", "coordinate"], keep=keep, max_evals=100) for keep in (None, ["id"])
    )
    assert left_out.summary["test_score"].max() < 0.7 < 0.85 < kept.summary["test_score"].min()


def test_every_form_of_one_table_gives_the_same_runs(tmp_path):
    X, y = load_dataset("iris")
    X.assign(kind=y).to_csv(tmp_path / "flowers.csv", index=False)
    forms = ["iris", tmp_path / "flowers.csv", X.assign(kind=y), (X, y), (X.to_numpy().tolist(), y.tolist())]
    runs = compare(forms, "coordinate", **QUICK).runs
    assert runs["dataset"].unique().tolist() == ["iris", "flowers", "data 3", "data 4", "data 5"]
    assert runs.groupby("fold")["loss"].nunique().tolist() == [1, 1, 1]


def test_regression_is_scored_by_r2_with_one_target_or_several():
    X = np.random.default_rng(0).normal(size=(90, 2))
    y = 1000 + 50 * X[:, 0]
    datasets = {"one": (X, y), "two": (X, np.c_[y, X[:, 1]]), "classes": (X, y > 1000)}
    runs = compare(datasets, ["coordinate", "backprop", "linear"], folds=3, max_evals=2000).runs
    regression = runs["dataset"] != "classes"
    assert (runs["test_r2"][regression] > 0.8).all()
    assert (runs["test_accuracy"].isna() == regression).all()


@pytest.mark.usefixtures("no_report")
def test_a_study_gains_methods_and_repeats_and_reuses_nothing_that_changed(tmp_path):
    X, y = load_dataset("iris")

    def reused(data=(X, y), methods=("coordinate", "linear"), **changes):
        return compare(data, methods, out=tmp_path, **QUICK | changes).n_reused

    assert [reused(), reused()] == [0, 6]
    assert reused(methods=["random", "linear", "coordinate"], repeats=2) == 6
    assert reused(max_evals=99) == reused(activation="tanh") == 3  # Neither is anything to a linear model.
    assert reused(methods=[Walker(0.1)]) == reused(methods=[Walker(0.2)]) == 0
    assert reused(seed=1) == reused(folds=2) == reused(scaling="min-max") == 0
    assert reused(data=(X.replace(5.1, 5.2), y)) == reused(data=(X, y[::-1])) == 0
    assert reused(group=np.arange(150) // 2) == 0


def test_failed_runs_are_reported_and_the_rest_go_on(tmp_path):
    study = compare("iris", ["coordinate", Unlucky], out=tmp_path, repeats=3, **QUICK)
    failed = study.runs[study.runs["error"] != ""]
    assert 0 < len(failed) < 9
    assert set(zip(failed["method"], failed["error"], strict=True)) == {
        ("Unlucky", "RuntimeError: out of <luck>")
    }
    assert study.verdict.startswith(f"{len(failed)} runs failed")
    assert "out of &lt;luck&gt;" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": ["coordinate", "coordinate"]}, "listed twice"),
        ({"methods": []}, "no method"),
        ({"methods": "backprp"}, "references are backprop"),
        ({"methods": [{"method": Backprop(), "method__speed": 1}]}, "no option 'speed'"),
        ({"methods": {"rich": {"max_evals": 10**6}}}, "same budget"),
        ({"datasets": ["iris", "iris"]}, "listed twice"),
        ({"datasets": (np.eye(5), [0, 1])}, "5 rows"),
        ({"datasets": (np.eye(5), np.ones(5))}, "one class"),
        ({"datasets": (np.eye(5), np.arange(5) / 7)}, "two rows in every fold"),
        ({"max_time": 1}, "not both"),
        ({"max_iter": 5}, "cannot be set"),
        ({"max_evals": 0}, "at least 1"),
        ({"folds": 1}, "at least 2"),
        ({"jobs": 0}, "jobs"),
        ({"colour": "red"}, "no setting 'colour'"),
        ({"loss": "hinge"}, "hinge"),
    ],
)
def test_a_bad_request_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"datasets": "iris", "methods": "coordinate", **QUICK, **arguments})


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series([True] * 50 + [None] * 50 + [False] * 50),
        np.repeat([0.5, 1.5, 2.5], 50),
        pd.cut(np.arange(150), 3),
    ],
    ids=["booleans with gaps", "fractions", "intervals"],
)
def test_methods_and_references_take_any_kind_of_label(labels):
    X, _ = load_dataset("iris")
    study = compare((X, labels), ["coordinate", "linear"], task="classification", **QUICK)
    assert len(study.results.failures) == 0
    assert study.summary["test_score"].min() > 0.6


def test_arrays_serve_as_lists_and_numpy_numbers_as_numbers():
    X, y = load_dataset("iris")
    data, quick = (X.to_numpy(), y), {"folds": 2, "max_evals": 50}
    plain = compare(data, ["random", "linear"], hidden_choices=[2, 3], drop=[0, 1], **quick)
    arrays = {"hidden_choices": np.array([2, 3]), "drop": np.array([0, 1]), "jobs": np.int64(1)}
    other = compare(data, dict.fromkeys(["random", "linear"]).keys(), **arrays, **quick)
    pd.testing.assert_frame_equal(plain.runs.drop(columns=TIMES), other.runs.drop(columns=TIMES))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hidden_layer_sizes": None}, "Hidden sizes must be whole numbers"),
        ({"methods": [{"method": "random", "random_state": "a"}]}, "random_state must be a whole number"),
        ({"datasets": (np.empty((0, 2)), [])}, "rows and columns"),
        ({"dask": "127.0.0.1:port"}, "A Dask address looks like"),
    ],
)
def test_a_setting_of_the_wrong_kind_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"datasets": "iris", "methods": "random"} | settings)


def test_a_study_has_the_estimators_inputs_unless_it_is_told_otherwise():
    day = pd.date_range("2019-01-01", periods=300, freq="5D")
    table = pd.DataFrame({"day": day, "warmth": np.cos(2 * np.pi * day.day_of_year / 365.25)})
    methods, settings = ["coordinate", "linear"], QUICK | {"max_evals": 3000, "hidden_layer_sizes": ()}
    assert compare(table, methods, **settings).runs["test_r2"].min() > 0.8
    assert compare(table, methods, scaling="standard", **settings).runs["test_r2"].max() < 0.2


def walk(n_rows, per_day=1):
    days = pd.date_range("2019-01-01", periods=n_rows // per_day).repeat(per_day)
    return pd.DataFrame({"day": days, "price": np.random.default_rng(0).normal(size=n_rows).cumsum()})


def test_a_table_ordered_in_time_is_not_scored_by_its_neighbours():
    honest, leaking = (compare(walk(400), "coordinate", max_evals=3000, time=time) for time in (None, "none"))
    assert honest.runs["test_r2"].median() < 0 < 0.5 < leaking.runs["test_r2"].median()
    assert "Ordered in time: data (by day)" in honest.verdict
    assert "Ordered" not in leaking.verdict
    with pytest.raises(ValueError, match="Give one of them"):
        compare(walk(40), "linear", time="day", group=np.arange(40) // 4)


@pytest.mark.parametrize(
    ("n_rows", "per_day", "n_folds"), [(400, 1, 10), (400, 8, 10), (100, 1, 7), (20, 1, 7)]
)
@pytest.mark.parametrize("step", [1, -1])
def test_each_fold_in_time_trains_on_earlier_days_only(n_rows, per_day, n_folds, step):
    dataset = read_dataset("prices", walk(n_rows, per_day)[::step], {})
    problem, days = TableProblem(dataset, design=Design(10)), dataset.time_order.times
    splits = [problem.splits.split(0, fold) for fold in range(problem.n_folds)]
    tested = np.concatenate([split.test for split in splits])
    assert len(splits) == n_folds
    assert len(set(tested)) == len(tested) >= 0.45 * n_rows
    assert all(days[train].max() < days[test].min() for train, test in splits)


def test_an_oversampled_table_is_not_scored_on_copies_of_its_training_rows():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(60, 10)).repeat(4, axis=0), rng.integers(2, size=60).repeat(4)
    honest, leaking = (
        compare(noise, "backprop", folds=4, group=group).runs["test_accuracy"].mean()
        for group in (None, np.arange(240))
    )
    assert honest < 0.7 < 0.9 < leaking


def test_one_row_that_most_of_a_table_repeats_is_in_every_fold():
    X = np.vstack([np.zeros((900, 5)), np.random.default_rng(0).normal(size=(100, 5))])
    table = X, X[:, 0] > 0
    ours, by_rows = (compare(table, "linear", group=group).runs for group in (None, np.arange(1000)))
    assert ours["test_accuracy"].equals(by_rows["test_accuracy"])


def test_a_table_of_copies_has_at_most_a_fold_for_each_original():
    copies = np.random.default_rng(0).normal(size=(12, 5)).repeat(3, axis=0), np.arange(36) // 3 % 2
    assert len(compare(copies, "linear", folds=36).runs) == 12
    with pytest.raises(ValueError, match="37 folds need"):
        compare(copies, "linear", folds=37)


def test_folds_in_time_begin_once_there_are_two_classes():
    table = walk(200).assign(state=np.arange(200) >= 130)
    study = compare(table, "linear")
    assert (len(study.runs), len(study.results.failures)) == (6, 0)  # those that train on 140 to 190 rows
    with pytest.raises(ValueError, match="all but the latest rows have one class"):
        compare(table.assign(state=np.arange(200) >= 195), "linear")


def test_the_order_in_time_is_overruled_on_a_table_that_was_read_before_and_refused_on_an_array():
    assert "Ordered" not in compare(read_problem(walk(40)), "linear", time="none").verdict
    with pytest.raises(ValueError, match="names a column of a data frame"):
        compare((np.eye(40), np.arange(40.0)), "linear", time=0)
