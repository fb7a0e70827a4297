import csv
import errno
import io
import os

import numpy as np
import pandas as pd
import pytest

from gradless.data.writing import atomic_write, check_output, write_csv


def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "model").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*model"), atomic_write(path) as file:
        file.write(b"new")
    assert [entry.read_bytes() for entry in tmp_path.iterdir()] == [b"old"]


def test_the_old_file_stands_until_the_new_one_is_whole(tmp_path):
    (path := tmp_path / "model").write_bytes(b"old")
    path.chmod(0o600)
    with atomic_write(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_bytes() == b"old"
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


def test_an_input_is_no_output_under_any_name(tmp_path):
    (source := tmp_path / "data.csv").touch()
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    for name in ("data.csv", "soft", "hard"):
        with pytest.raises(ValueError, match="also uses that file"):
            check_output(tmp_path / name, [source])


def written(table):
    write_csv(table, file := io.BytesIO())
    return list(csv.reader(io.StringIO(file.getvalue().decode(), newline="")))


def test_formulas_stay_text_and_all_else_stays_as_it_is():
    formulas = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=1", " =A1"]
    harmless = ["-1", "+", "-", "+1.5", "-1e-3", "007", 'a "b", c', "x\ny", "é", ""]
    rows = written(pd.DataFrame({"=head": formulas + harmless}))
    assert rows == [[cell] for cell in ["'=head", *("'" + text for text in formulas), *harmless]]


def test_numbers_keep_every_digit():
    rows = written(pd.DataFrame({"x": [0.1 + 0.2, np.nan], "n": [-(2**60) - 1, 0]}))
    assert rows[1:] == [["0.30000000000000004", str(-(2**60) - 1)], ["", "0"]]
