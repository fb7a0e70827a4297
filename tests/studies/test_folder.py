"""A study folder: nothing of the user's is overwritten, and nothing stale or damaged is used."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd
import pytest

from gradless import compare
from gradless.studies import Study
from gradless.studies.planning import plan
from gradless.studies.running.store import readable_store, writable_store

pytestmark = pytest.mark.usefixtures("no_drawing")

FORMAT_1 = Path(__file__).parent / "format-1"


def run(folder, datasets="iris", methods="linear", **settings):
    return compare(datasets, methods, out=folder, folds=3, **settings)


def test_files_that_are_not_a_studys_are_left_alone(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(FileExistsError, match="not part of a study"):
        run(tmp_path)
    (tmp_path / "study.sqlite").write_text("also mine, and no database")
    with pytest.raises(ValueError, match="not a gradless study"):
        run(tmp_path)
    assert [path.read_text()[:4] for path in sorted(tmp_path.iterdir())] == ["mine", "also"]
    (tmp_path / "study.sqlite").write_text("")
    with pytest.raises(FileExistsError, match="not part of a study"):
        run(tmp_path)


def test_a_file_of_the_users_that_a_larger_study_would_write_is_refused_and_no_run_lost(tmp_path):
    run(tmp_path)
    (tmp_path / "figures/ranks.svg").write_text("mine")
    larger = ["iris", "wine"], ["linear", "random"]
    with pytest.raises(FileExistsError, match=r"ranks\.svg is not part"):
        run(tmp_path, *larger, max_evals=9)
    assert (tmp_path / "figures/ranks.svg").rename(tmp_path / "mine").read_text() == "mine"
    assert run(tmp_path, *larger, max_evals=9).n_reused == 12


def test_edited_files_are_kept_whether_they_are_written_again_or_outdated(tmp_path):
    run(tmp_path, methods="random", max_evals=9)
    for name in ("results.csv", "tables/accuracy.tex", "tables/loss.tex"):
        (tmp_path / name).write_text("edited")
    with pytest.warns(UserWarning, match="Moved to"):
        run(tmp_path)
    kept = {path.name: path.read_text() for path in tmp_path.glob("kept-*/*")}
    assert kept == dict.fromkeys(["results.csv", "accuracy.tex", "loss.tex"], "edited")
    assert "linear" in (tmp_path / "results.csv").read_text()
    assert not list(tmp_path.glob("tables/loss.*"))


@pytest.mark.filterwarnings("error:Moved")
def test_a_report_that_was_cut_short_is_still_the_studys_own(tmp_path, monkeypatch):
    run(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        replace = Path.replace

        def interrupted(draft, target):
            if target.name == "report.html":
                raise KeyboardInterrupt
            replace(draft, target)

        patch.setattr(Path, "replace", interrupted)
        run(tmp_path, methods="random", max_evals=9)
    run(tmp_path, methods="random", max_evals=10)


def test_labels_never_become_file_names(tmp_path):
    labels = ["CON", "con", "a:b?", "../up", "dot."]
    run(tmp_path / "s", dict.fromkeys(labels, "iris"), dict.fromkeys(labels, "linear"))
    names = [path.name for path in tmp_path.rglob("*") if path.is_file()]
    assert all(re.fullmatch(r"[a-z-]{4,}\.[a-z]+", name) for name in names)
    assert len(set(names)) == len(names) > 10


@pytest.mark.parametrize("name", ["a b#c?d=%41", "file:x", "é漢"])
def test_any_folder_name_serves(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert run(name).verdict == Study.open(name).verdict
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_network_folder_needs_no_address_and_no_shared_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "as_uri", lambda _: PureWindowsPath("//server/share/study.sqlite").as_uri())

    def look(done, total):
        assert not {path.name for path in tmp_path.iterdir()} & {"study.sqlite-wal", "study.sqlite-shm"}
        assert not done or len(Study.open(tmp_path).runs) == done

    run(tmp_path, progress=look)
    assert [path.name for path in tmp_path.glob("study.*")] == ["study.sqlite"]


def test_a_folder_left_in_the_middle_of_a_commit_or_of_a_line_opens(tmp_path):
    run(tmp_path / "live")
    with closing(sqlite3.connect(tmp_path / "live/study.sqlite")) as connection:
        connection.execute("PRAGMA cache_size = 1")
        connection.execute("UPDATE runs SET outcome = zeroblob(100000)")
        shutil.copytree(tmp_path / "live", tmp_path / "killed")
    (tmp_path / "killed/study.sqlite-pending").write_text('\n{"a": {"loss": 1}}\n{"b": {"lo')
    assert Study.open(tmp_path / "killed").verdict == Study.open(tmp_path / "live").verdict
    with writable_store(tmp_path / "killed") as store:
        store.add({"c": {"loss": 3}})
    with readable_store(tmp_path / "killed") as store:
        assert store.records("abc") == {"a": {"loss": 1}, "c": {"loss": 3}}


@pytest.mark.parametrize("cut", [1, 100, 4096, 5000])
def test_a_store_that_is_cut_short_is_refused(tmp_path, cut):
    run(tmp_path)
    for path in (tmp_path / "study.sqlite", FORMAT_1 / "study.sqlite"):
        (tmp_path / "study.sqlite").write_bytes(damaged := path.read_bytes()[:-cut])
        for use in (Study.open, run):
            with pytest.raises(ValueError, match=r"study\.sqlite is damaged"):
                use(tmp_path)
        assert (tmp_path / "study.sqlite").read_bytes() == damaged


def test_damage_anywhere_is_refused_or_changes_nothing(tmp_path):
    results, path = run(tmp_path).results, tmp_path / "study.sqlite"
    whole, rng, n_refused = path.read_bytes(), np.random.default_rng(0), 0
    digits = [found.end() for found in re.finditer(rb'"test_score": [01]\.', whole)]
    used = np.flatnonzero(np.frombuffer(whole, np.uint8))
    changes = [(place, b"1") for place in digits] + [(place, bytes(64)) for place in rng.choice(used, 100)]
    for place, new in changes + [(place, rng.bytes(1)) for place in [*range(100), *rng.choice(used, 200)]]:
        path.write_bytes((whole[:place] + new + whole[place + len(new) :])[: len(whole)])
        try:
            opened = Study.open(tmp_path).results
            assert (opened.plan, opened.records) == (results.plan, results.records)
        except (ValueError, OSError) as error:
            n_refused += 1
            assert "study.sqlite" in str(error)
    assert n_refused > 200


def test_a_finished_run_replaces_its_stored_failure(tmp_path):
    study = run(None)
    with writable_store(tmp_path) as store:
        store.add({key: {"error": "no memory"} for key in study.results.records})
    study.write(tmp_path)
    assert Study.open(tmp_path).verdict == study.verdict


@pytest.mark.parametrize(
    ("change", "budget", "n_reused"),
    [
        ("versions", {"max_evals": 9}, 0),
        ("hardware", {"max_evals": 9}, 3),
        ("hardware", {"max_time": 0.001}, 0),
    ],
)
def test_runs_from_other_libraries_or_timed_on_other_hardware_are_stale(
    tmp_path, monkeypatch, change, budget, n_reused
):
    run(tmp_path, methods="random", **budget)
    other = plan.machine() | {change: "other"}
    monkeypatch.setattr(plan, "machine", lambda: other)
    assert run(tmp_path, methods="random", **budget).n_reused == n_reused


def test_runs_of_another_gradless_are_stale(tmp_path, monkeypatch):
    run(tmp_path)
    monkeypatch.setattr(plan, "our_source", lambda: "other")
    assert run(tmp_path).n_reused == 0


def test_a_folder_of_format_1_opens_and_a_newer_one_is_refused(tmp_path):
    study = Study.open(FORMAT_1)
    study.write(tmp_path)
    assert (tmp_path / "results.csv").read_text() == (FORMAT_1 / "results.csv").read_text()
    assert Study.open(tmp_path).verdict == study.verdict
    assert len(study.curves) > len(study.runs)
    with closing(sqlite3.connect(tmp_path / "study.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 3")
    with pytest.raises(ValueError, match="format 3"):
        Study.open(tmp_path)


def test_a_folder_of_format_1_takes_a_new_study_and_keeps_its_old_results(tmp_path):
    shutil.copytree(FORMAT_1, tmp_path, dirs_exist_ok=True)
    with closing(sqlite3.connect(tmp_path / "study.sqlite")) as connection:
        connection.execute("PRAGMA journal_mode = WAL")  # as a kill left it
    with pytest.warns(UserWarning, match="Moved to"):
        assert run(tmp_path).verdict == Study.open(tmp_path).verdict
    assert next(tmp_path.glob("kept-*/results.csv")).read_text() == (FORMAT_1 / "results.csv").read_text()
    assert (tmp_path / "study.sqlite").read_bytes()[18] == 1  # the rollback journal's mark in the header


@pytest.mark.filterwarnings("ignore:Moved to")
def test_a_folder_of_format_1_keeps_the_inputs_and_folds_that_its_commands_had(tmp_path):
    days = pd.date_range("2019-01-01", periods=90, freq="10D")
    table = pd.DataFrame({"day": days, "warmth": np.cos(days.day_of_year / 58)})
    shutil.copytree(FORMAT_1, tmp_path / "old")
    as_then = run(None, table, scaling="standard", time="none").runs["test_r2"]
    for _ in range(2):
        assert run(tmp_path / "old", table).runs["test_r2"].equals(as_then)
    assert not run(tmp_path / "new", table).runs["test_r2"].equals(as_then)
