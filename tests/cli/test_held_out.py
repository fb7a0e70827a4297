"""What `train` says about rows that it has not seen."""

import numpy as np
import pandas as pd
import pytest

from gradless import GradlessRegressor
from gradless.data.problem import read_problem

QUICK = "--effort quick --json"
DAYS = pd.date_range("2021-01-01", periods=500)


def noise(rows, columns=2):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, columns))).add_prefix("f")


def test_a_random_walk_is_not_scored_by_its_neighbours(run):
    walk = np.sin(np.arange(500) / 80) * 30 + np.random.default_rng(1).normal(size=500).cumsum()
    noise(500).assign(day=DAYS, level=walk).to_csv("walk.csv", index=False)
    latest = run(f"train walk.csv {QUICK}").json()["held_out"]
    assert (latest["rows"], latest["latest"]) == (100, {"column": "day", "from": "2022-02-05"})
    drawn = run(f"train walk.csv --time none {QUICK}").json()["held_out"]
    assert drawn["latest"] is None
    assert latest["targets"][0]["rmse"] > 2 * drawn["targets"][0]["rmse"]
    assert "the latest rows" in run("train walk.csv --effort quick").out


def test_a_row_is_not_scored_by_its_copies(run):
    table = noise(100, 6).assign(label=np.random.default_rng(1).choice(["a", "b"], 100))
    pd.concat([table] * 5).to_csv("copies.csv", index=False)
    report = run(f"train copies.csv --hidden 32 --alpha 0 {QUICK}").json()
    assert report["training"]["accuracy"] > 0.9
    assert report["held_out"]["accuracy"] < 0.75
    report = run(f"train copies.csv --hidden 2/32 --alpha 0 --holdout 0 {QUICK}").json()
    assert max(report["hidden_scores"].values()) < 0.75


ORDERS = {
    "rising": ({"when": DAYS}, {}, DAYS >= "2022-02-05"),
    "falling": ({"when": DAYS[::-1]}, {}, DAYS[::-1] >= "2022-02-05"),
    "dropped": ({"when": DAYS}, {"drop": "when"}, DAYS >= "2022-02-05"),
    "with gaps": ({"when": DAYS.where(np.arange(500) % 50 != 7)}, {}, DAYS >= "2022-02-05"),
    "within each shop": ({"when": np.tile(DAYS[:10], 50)}, {}, np.tile(np.arange(10), 50) >= 8),
    "whole years": ({"Year": np.repeat([2020, 2021, 2022, 2023], 125)}, {}, np.arange(500) >= 375),
    "one long year": ({"Year": np.repeat([2020, 2021, 2022], [20, 30, 450])}, {}, np.arange(500) >= 400),
    "a counter of weeks": ({"week": np.arange(500)}, {}, np.arange(500) >= 400),
    "named, in any order": ({"k": np.arange(500) * 7 % 500}, {"time": "k"}, np.arange(500) * 7 % 500 >= 400),
    "birthdays": ({"born": np.random.default_rng(0).permutation(DAYS)}, {}, None),
    "hours that start again": ({"hour": np.arange(500) % 24}, {}, None),
    "a sorted measurement": ({"height": np.linspace(150, 190, 500)}, {}, None),
}


@pytest.mark.parametrize(("columns", "options", "latest"), ORDERS.values(), ids=ORDERS)
def test_which_rows_are_the_latest(columns, options, latest, tmp_path):
    noise(500).assign(**columns, y=noise(500, 3)["f2"]).to_csv(tmp_path / "t.csv", index=False)
    order = read_problem(tmp_path / "t.csv", **options).time_order
    if latest is None:
        assert order is None
    else:
        np.testing.assert_array_equal(order.hold_out_latest(0.2).test, np.flatnonzero(latest))


def test_only_the_saved_model_sees_the_held_out_rows(run, monkeypatch):
    seen, fit = [], GradlessRegressor.fit

    def watched(estimator, X, *rest):
        seen.append(X.index.max())
        return fit(estimator, X, *rest)

    monkeypatch.setattr(GradlessRegressor, "fit", watched)
    noise(100, 3).assign(day=DAYS[:100]).to_csv("t.csv", index=False)
    assert run(f"train t.csv --target f0 --hidden 2/3 {QUICK}").json()["held_out"]["linear"]
    assert len(seen) > 3
    assert [last for last in seen if last >= 80] == [99]


def test_the_model_is_saved_though_the_earlier_rows_hold_one_class(run):
    noise(100).assign(day=DAYS[:100], state=["well"] * 90 + ["worn"] * 10).to_csv("t.csv", index=False)
    result = run(f"train t.csv -o m {QUICK}")
    assert (result.json()["held_out"], result.json()["model"]) == (None, "m")
    assert "no held-out score" in result.err


def test_the_linear_model_is_linear_and_the_columns_that_mattered_are_named(run):
    table = noise(1000, 6).assign(shop=np.random.default_rng(1).choice(["a", "b", "c"], 1000))
    table["f1"] = np.random.default_rng(2).uniform(-1, 1, 1000)
    table["y"] = 90**0.5 * table["f1"] ** 2 + table["f4"] + 3 * (table["shop"] == "b")
    table.to_csv("t.csv", index=False)
    held_out = run("train t.csv --json").json()["held_out"]
    # The variances of the three terms are 8, 1 and 2.
    assert held_out["r2"] > 0.9
    assert held_out["linear"]["r2"] == pytest.approx(3 / 11, abs=0.15)
    shares = held_out["column_importance"]
    assert list(shares)[:3] == ["f1", "shop", "f4"]
    assert list(shares.values())[:3] == pytest.approx([8 / 11, 2 / 11, 1 / 11], abs=0.08)


def test_no_column_of_noise_is_said_to_matter(run):
    noise(600, 30).assign(label=["a", "b"] * 300).to_csv("t.csv", index=False)
    printed = run("train t.csv --effort quick").out
    assert "no column, beyond chance" in printed
    assert "linear model" in printed
