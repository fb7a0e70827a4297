"""The commands, run in this process unless an import is the point."""

import inspect
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gradless import GradlessClassifier, GradlessRegressor, load, load_dataset, save
from gradless.cli.options import estimator_options
from gradless.methods import METHODS

COMMAND = [sys.executable, "-c", "from gradless.cli import main; main()"]


def test_train_reports_and_saves_the_model_that_python_would_fit_on_all_rows(run):
    result = run("train iris --seed 3")
    for words in (
        "150 rows",
        "3 classes",
        "accuracy",
        "baseline 33.3%",
        "loss",
        "evaluations",
        "iris.safetensors",
    ):
        assert words in result.out
    X, y = load_dataset("iris")
    np.testing.assert_array_equal(
        load("iris.safetensors").predict_proba(X),
        GradlessClassifier(random_state=3).fit(X, y).predict_proba(X),
    )
    assert run("evaluate iris.safetensors iris --json").json()["accuracy"] == load("iris.safetensors").score(
        X, y
    )
    assert run("train iris --json").json()["model"] == "iris-2.safetensors"


def test_held_out_rows_are_not_learned_through_a_row_number_or_the_choice_of_size(run):
    table = (
        pd.DataFrame(np.random.default_rng(0).normal(size=(400, 12)))
        .add_prefix("f")
        .assign(label=np.repeat(["a", "b"], 200))
    )
    table.to_csv("noise.csv")
    report = run("train noise.csv --hidden 2/24 --alpha 0 --max-evals 9000 --json").json()
    assert report["held_out"]["accuracy"] < 0.66
    assert list(report["hidden_scores"]) == ["2", "24"]
    assert str(report["layers"][1]) == max(report["hidden_scores"], key=report["hidden_scores"].get)


def test_a_group_is_held_out_whole(run):
    rng = np.random.default_rng(0)
    people = (
        pd.DataFrame(rng.normal(size=(100, 10)))
        .add_prefix("f")
        .assign(who=[f"p{i}" for i in range(100)], label=["a", "b"] * 50)
    )
    visits = pd.concat([people] * 4)
    visits.assign(f0=visits["f0"] + rng.normal(0, 0.01, 400)).to_csv("visits.csv", index=False)
    # The quick fit learns people by heart, so it shows whether any visits are held out from the others.
    assert run("train visits.csv --drop who --effort quick --json").json()["held_out"]["accuracy"] > 0.85
    assert run("train visits.csv --group who --effort quick --json").json()["held_out"]["accuracy"] < 0.75


def test_every_parameter_that_can_be_typed_has_a_flag():
    elsewhere = {
        "hidden_layer_sizes",
        "method",
        "random_state",
        "n_jobs",
        "device",
        "verbose",
        "warm_start",
        "categorical",
        "drop",
        "keep",
    }
    parameters = {*GradlessClassifier().get_params(deep=False), *GradlessRegressor().get_params(deep=False)}
    assert parameters - elsewhere - {"callback", "callback_interval"} == set(
        inspect.signature(estimator_options).parameters
    )


def test_flags_reach_the_estimator(run):
    flags = "--hidden 5,3 --scaling none --alpha 0.5 --class-weight SETOSA=2"
    flags += " --cost-matrix 0,1,1;1,0,1;5,5,0 --max-evals 77"
    assert run(f"train iris {flags} --method random -o m --json").json()["evaluations"] == 77
    expected = {
        "hidden_layer_sizes": (5, 3),
        "scaling": None,
        "alpha": 0.5,
        "class_weight": {"setosa": 2},
        "loss": "cost",
    }
    assert {name: load("m").get_params()[name] for name in expected} == expected


def test_regression_is_chosen_aloud_and_takes_several_targets(run):
    assert "regression" in run("train iris --target petal_width -o one").err
    assert run("evaluate one iris --json").json()["r2"] > 0.9
    assert run("train iris --target petal_width,petal_length -o two --json").json()["held_out"]["r2"] > 0.9
    predicted = run("predict two iris").table()
    assert list(predicted) == ["prediction_petal_width", "prediction_petal_length"]
    assert predicted.mean().tolist() == pytest.approx([1.2, 3.76], abs=0.05)


def test_predict_matches_columns_by_name_and_carries_ids(run, shop):
    shop.assign(extra="x")[["size", "extra", "since", "id", "price"]].to_csv("new.csv", index=False)
    result = run("predict shop.model new.csv --id id --proba")
    assert result.out == run("predict shop.model shop.csv --id id --proba").out
    assert result.out.startswith("id,prediction,probability_007,probability_=1+1\n000,007,")
    assert result.table()["prediction"].tolist() == ["007"] * 40 + ["'=1+1"] * 40


@pytest.mark.parametrize("content", ["price\tsince\tsize\n1,200\t01/02/2024\t1\n", "5;1,200;01/02/2024;1\n"])
def test_one_row_is_read_as_in_training(run, shop, content):
    Path("one.csv").write_text(content)
    meant = pd.DataFrame({"price": [1.2], "since": pd.to_datetime(["2024-02-01"]), "size": ["1"]})
    predicted = run("predict shop.model one.csv --proba").table()
    assert predicted.iloc[:, 1:].to_numpy() == pytest.approx(
        load("shop.model").predict_proba(meant), rel=1e-5
    )


def test_what_training_does_not_settle_is_not_guessed(run):
    days = pd.date_range("2024-01-01", periods=30)
    pd.DataFrame({"day": days, "area": 900 + 70 * (np.arange(30) % 29), "label": ["a", "b"] * 15}).to_csv(
        "t.csv", index=False
    )
    run("train t.csv -o m")
    for row, option in [("01/02/2024;950", "--dates day-first"), ("2024-02-01;1.200", "--decimal comma")]:
        Path("new.csv").write_text(f"Day;Area\n{row}\n")
        assert option in run("predict m new.csv").err
        assert len(run(f"predict m new.csv {option}").table()) == 1


def test_predict_writes_a_row_for_each_row_and_says_what_was_strange(run, shop):
    Path("new.csv").write_text("price,since,size,label\n2.5,2024-02-01,XXL,\n,,1,\n1e300,2024-02-01,2,007\n")
    result = run("predict shop.model new.csv --proba")
    assert result.table().iloc[:, 1:].sum(axis=1).tolist() == pytest.approx([1, 1, 1])
    assert "1 of 3 rows hold a category" in result.err
    assert "Row 4, column 'price': '1e300' is far outside" in result.err


def test_a_model_saved_from_python_serves_the_commands(run):
    X, y = load_dataset("iris")
    codes = pd.factorize(y)[0]
    X.assign(kind=codes).to_csv("codes.csv", index=False)
    for features in (X, X.to_numpy()):
        save(model := GradlessClassifier(random_state=0).fit(features, codes), "m")
        assert run("evaluate m codes.csv --json").json()["accuracy"] == model.score(features, codes)


def test_export_prints_sizes_and_writes_test_vectors(run, shop):
    report = run("export shop.model --to c -o shop.h --test-vectors rows.csv --json").json()
    assert 0 < report["ram_bytes"] < report["flash_bytes"] < 32_000
    vectors, again = pd.read_csv("rows.csv"), load("shop.model")
    assert vectors.iloc[:, -2:].to_numpy() == pytest.approx(again.predict_proba(vectors), abs=1e-6)
    assert run("export shop.model -o shop.onnx --json").json()["bytes"] == Path("shop.onnx").stat().st_size


def test_listings(run):
    assert [method["name"] for method in run("methods --json").json()] == list(METHODS)
    assert "population_size" in run("methods").out
    assert len(run("datasets --json").json()) == 11
    assert "Fisher" in run("datasets").out


BAD = {
    "train nowhere.csv": "nowhere.csv: There is no such file",
    "train diabetes": "nor is it a bundled dataset",
    "train iris --target colour": "no column 'colour'",
    "train iris --method newton": "no method 'newton'",
    "train iris --set speed=3": "no option 'speed'",
    "train iris --max-evals 0": "max_evals",
    "train iris --max-time -1": "max_time",
    "train iris --hidden 4,0": "--hidden",
    "train iris --quantile 0.9": "--quantile does not apply",
    "train iris --task regression": "needs numbers",
    "train one-class.csv": "only one class",
    "train iris --hidden 9000,9000": "81,081,003 weights",
    "train iris --hidden 300,300 --method nelder-mead": "GiB",
    "train iris -o nowhere/model": "no folder nowhere",
    "train shop.csv -o shop.csv": "also uses that file",
    "train shop.csv --resume shop.model -o shop.model": "also uses that file",
    "predict shop.model shop.csv -o shop.model": "also uses that file",
    "predict shop.model iris": "lacks: 'price', 'since', 'size'",
    "predict shop.csv shop.csv": "not a gradless model",
    "evaluate shop.model unlabelled.csv": "lacks the true values (label)",
    "export shop.model -o m.h --test-vectors shop.model": "also uses that file",
    "export shop.model -o m.h --test-vectors ./m.h": "also uses that file",
    "train shop.csv --time size": "neither dates nor numbers",
    "export shop.model --to rust -o x": "--to onnx or --to c",
}


def test_bad_input_gets_one_message_and_changes_nothing(run, shop):
    shop[:40].to_csv("one-class.csv", index=False)
    shop.drop(columns="label").to_csv("unlabelled.csv", index=False)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for line, cause in BAD.items():
        result = run(line)
        assert (result.code, result.out, result.err.count("\n")) == (2, "", 1), (line, result)
        assert cause in result.err, line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("line", ["predict shop.model shop.csv -o p.csv", "export shop.model -o m.h"])
def test_using_a_model_loads_neither_scikit_learn_nor_numba(shop, line):
    script = "import atexit, sys; atexit.register(lambda: print({'sklearn', 'numba'} & set(sys.modules)));"
    output = subprocess.check_output([*COMMAND[:2], script + COMMAND[2], *line.split()], text=True)
    assert output.endswith("set()\n")


def test_train_loads_no_statistics_until_they_are_used(shop):
    count = "print(sum(name.startswith('scipy.stats.') for name in sys.modules))"
    use = "from scipy.stats import norm; print(norm.cdf(0))"
    script = f"import atexit, sys; atexit.register(exec, {f'{count}; {use}'!r}, globals());"
    line = "train shop.csv --effort quick -o m"
    output = subprocess.check_output([*COMMAND[:2], script + COMMAND[2], *line.split()], text=True)
    assert output.split()[-2:] == ["0", "0.5"]


def test_a_carried_column_cannot_hide_a_prediction(shop, run):
    shop.assign(prediction="old").to_csv("again.csv", sep=";", decimal=",", index=False)
    assert "an output has that name" in run("predict shop.model again.csv --id prediction --json").err


def test_train_prints_the_score_of_the_model_that_it_saved(run):
    line = "train glass --max-evals 300 --method random -o m"
    accuracy = run(f"{line} --json").json()["training"]["accuracy"]
    assert accuracy == load("m").score(*load_dataset("glass"))
    assert f"accuracy {accuracy:.1%} on 214 rows" in run(line).out


def test_help_loads_nothing_heavy():
    script = (
        "import sys, gradless.cli; print(sorted({'numpy', 'pandas', 'numba', 'rich'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
