"""A later file is read as the training file was."""

import numpy as np
import pandas as pd
import pytest

from gradless.data import read_problem
from gradless.data.files.sources import ReadOptions
from gradless.data.inputs.encoding import Encoder
from gradless.data.matching import open_for, read_examples, read_inputs

ROWS = [f"{800 + i * i % 37} kg,{i % 24}:10,{'pq'[i % 2]},{['low', 'high'][i % 3 == 0]}\n" for i in range(40)]
HEADER = "load,start,shop,y\n"


@pytest.fixture
def trained(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(HEADER + "".join(ROWS))
    problem = read_problem(path)
    return Encoder.fit(problem.X), problem.source, path


def read(trained, text):
    encoder, source, path = trained
    path.write_text(text)
    reader = open_for(encoder, source, path, ReadOptions())
    return read_inputs(reader, encoder), reader.table.notes


def test_a_unit_may_be_left_off_but_not_changed(trained):
    X, _ = read(trained, "load,start,shop\n810,2:30 pm,p\n820 kg,14:30,q\n")
    assert X.iloc[:, :2].to_numpy().tolist() == [[810, 52_200], [820, 52_200]]
    with pytest.raises(ValueError, match="'810 lb' is not a finite number of kg"):
        read(trained, "load,start,shop\n810 lb,14:30,p\n")
    with pytest.raises(ValueError, match="'810 lb' is not a finite number of kg"):
        trained[0].transform(pd.DataFrame({"load": ["810 lb"], "start": ["14:30"], "shop": ["p"]}))


def test_a_needed_column_that_is_empty_is_pointed_out(trained):
    _, notes = read(trained, HEADER + ",14:30,,low\nNA,15:30,NA,low\n")
    assert notes == ["The model uses columns that are empty here: 'load', 'shop'."]


def test_a_file_with_no_known_label_is_not_scored(trained):
    encoder, source, path = trained
    path.write_text(HEADER + "".join(ROWS).replace("\n", ".\n"))
    with pytest.raises(ValueError, match=r"'high\.' is not one of the model's classes, and nor is any other"):
        read_examples(encoder, source, "classification", np.array(["high", "low"]), path)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (
            np.array(["2024-01-01", "2024-02-01"], "M8[ms]"),
            ["2024-01-01 00:00:00.000", "2024-02-01 00:00:00.000"],
        ),
        (np.array([1e-7, 0.5]), ["1e-7", "0.5"]),
        (np.array([1e-7, 0.5]), ["1e-07", "0.5"]),
    ],
)
def test_a_saved_model_may_spell_typed_categories_as_arrow_does(values, words, tmp_path):
    """As those of format 1 do, if they were trained on Parquet."""
    encoder = Encoder.fit(pd.DataFrame({"when": words * 9}), categorical="when")
    pd.DataFrame({"when": values, "y": values}).to_parquet(tmp_path / "t.parquet")
    problem = read_examples(encoder, {}, "classification", np.array(words), tmp_path / "t.parquet")
    assert problem.X["when"].tolist() == problem.y.tolist() == words
