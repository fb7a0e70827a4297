import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gradless.cli import main
from gradless.studies.papers import ghosh, kocer

COLUMNS = {
    "dataset",
    "method",
    "repeat",
    "fold",
    "train_accuracy",
    "test_accuracy",
    "loss",
    "evaluations",
    "cpu_seconds",
}


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return stop.value.code, *capsys.readouterr()

    return command


def test_the_tables_signs_are_spelt_out_where_the_output_lacks_them(run, monkeypatch):
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(written := io.BytesIO(), "ascii", write_through=True))
    pd.DataFrame({"x": np.arange(40) % 7, "y": np.sqrt(np.arange(40))}).to_csv("roots.csv", index=False)
    assert run("compare roots.csv --methods linear --folds 2")[0] == 0
    assert b" +/- " in written.getvalue()
    assert b"R2" in written.getvalue()
    assert b"\\" not in written.getvalue()


def test_compare_makes_a_variant_for_each_value_and_resumes(run):
    line = "compare iris --methods study_methods:Walker,linear --set Walker.step=0.1,1"
    line += " --max-evals 50 --folds 2 --out s"
    code, out, _ = run(line)
    assert code == 0
    assert out.startswith("Test accuracy (%)")
    runs = pd.read_csv("s/results.csv")
    assert set(runs) >= COLUMNS
    assert runs["method"].unique().tolist() == [
        "study_methods:Walker(step=0.1)",
        "study_methods:Walker(step=1)",
        "linear",
    ]
    assert runs["loss"].nunique() == 4
    result = json.loads(run(f"{line} --json")[1])
    assert (result["runs"], result["reused"], result["failed"]) == (6, 6, 0)
    assert result["summary"][2]["test_score"] == pytest.approx(runs["test_accuracy"][4:].mean())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("compare nothing.csv", "nothing.csv"),
        ("compare iris --methods genetik", "genetik"),
        ("compare iris --set pso.inertia=1", "not among the methods"),
        ("compare iris --set step=1", "which method"),
        ("compare iris --group who", "who"),
        ("compare iris --max-time -1", "max_time"),
        ("reproduce smith", "smith"),
        ("reproduce ghosh --diabetes iris", "8 features"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(run, tmp_path, line, cause):
    code, out, err = run(f"{line} --out s")
    assert (code, out) == (2, "")
    assert cause in err.splitlines()[-1]
    assert not (tmp_path / "s").exists()


def test_the_printed_means_are_the_papers():
    means = kocer.TABLE_2.xs("test_score", axis="columns", level=1).mean()
    assert means.round(3).tolist() == [0.765, 0.870]


def test_the_papers_name_their_scaling_and_effort_and_so_follow_no_default():
    for experiment in ghosh.experiments(0, None) + kocer.experiments(0):
        settings, is_linear = experiment.entrant.settings, experiment.entrant.label == "linear"
        assert settings["scaling"] == ("standard" if is_linear else "min-max")
        assert is_linear or settings["effort"] == "plain"


@pytest.fixture
def shortened(monkeypatch):
    """Both protocols with two folds and little search: enough to go through every table and claim."""
    monkeypatch.setattr(kocer, "ITERATIONS", 2)
    monkeypatch.setitem(ghosh.SETTINGS, "max_evals", 80)
    for paper in (ghosh, kocer):
        design = paper.Design
        monkeypatch.setattr(
            paper, "Design", lambda *args, _=design, **named: replace(_(*args, **named), folds=2, repeats=1)
        )


@pytest.mark.usefixtures("shortened")
def test_reproduce_covers_both_papers_and_says_why_diabetes_is_absent(run, tmp_path):
    code, out, _ = run("reproduce --out r")
    assert code == 0
    runs = pd.read_csv("r/results.csv")
    assert set(runs) >= COLUMNS
    assert runs["error"].isna().all()
    assert runs.groupby("protocol").size().to_dict() == {
        "ghosh": 30,
        "kocer": 36,
        "kocer-equal-evaluations": 36,
    }
    equal = runs[runs["protocol"] == "kocer-equal-evaluations"].groupby("dataset")
    assert (equal[["evaluations", "hidden"]].nunique() == 1).all().all()
    assert set(runs.query("method == 'no search'")["evaluations"]) == {1}
    assert "--diabetes FILE" in " ".join(out.split())
    assert {f"ghosh-figure-{n}.pdf" for n in (1, 2, 3)} <= {
        path.name for path in tmp_path.glob("r/figures/*")
    }


@pytest.mark.usefixtures("shortened")
def test_a_supplied_table_fills_the_diabetes_row(run):
    made_up = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 8))).assign(outcome=[0, 1] * 20)
    made_up.to_csv("mine.data", header=False, index=False)
    code, out, _ = run("reproduce ghosh --diabetes mine.data")
    assert code == 0
    assert ["diabetes", "genetic", "82.3"] in [line.split()[:3] for line in out.splitlines()]
    assert "absent" not in out


def test_an_option_set_twice_makes_both_variants(run):
    line = "compare iris --methods study_methods:Walker --set step=0.1 --set step=1 --max-evals 20 --folds 2"
    summary = json.loads(run(f"{line} --json")[1])["summary"]
    assert [row["method"].partition("(")[2] for row in summary] == ["step=0.1)", "step=1)"]
