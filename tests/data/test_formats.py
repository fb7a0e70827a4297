"""Text in any supported encoding, and the formats whose cells have types."""

import datetime as dt
import decimal
import random
import uuid

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from gradless.data import read_problem, read_table
from gradless.data.inputs.encoding import Encoder

WORDS = {
    "cp1252": [
        "Länge",
        "Höhe",
        "Größe",
        "população",
        "été",
        "niño",
        "Köln",
        "£ net",
        "°C",
        "Tromsø",
        "Qualität",
    ],
    "gb18030": ["长度", "重量", "等级", "合格", "北京", "上海", "年龄", "收入"],
    "cp932": ["長さ", "重さ", "判定", "合格", "東京", "りんご", "年齢", "表示"],
    "cp949": ["길이", "무게", "합격", "서울", "부산", "나이", "성별", "등급"],
}
LETTERS = "≤−✓ÉTÉßµ€Ωжאب長さ길😀Ã©â‰"  # noqa: RUF001


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def assert_reads_back(path, rng, words, written, **options):
    header, labels = words[:3], [rng.choice(words[3:]) for _ in range(rng.choice([5, 30, 400]))]
    rows = [f"{rng.random():.2f},{rng.random():.2f},{label}\n" for label in labels]
    path.write_bytes("".join([",".join(header) + "\n", *rows]).encode(written))
    table = read_table(path, **options)
    assert (list(table), table[header[2]].tolist()) == (header, labels)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_any_text_in_unicode_reads_back(encoding, path):
    rng = random.Random(encoding)
    for _ in range(15):
        words = [start + "".join(rng.choices(LETTERS, k=rng.randint(0, 3))) for start in "abcde"]
        assert_reads_back(path, rng, words, encoding)


@pytest.mark.parametrize("encoding", WORDS)
def test_words_in_a_code_page_read_back(encoding, path):
    rng = random.Random(encoding)
    for _ in range(10):
        assert_reads_back(path, rng, rng.sample(WORDS[encoding], 8), encoding)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "UTF8", "cp1251", "koi8-r", "euc-jp"])
def test_any_encoding_can_be_named(encoding, path):
    assert_reads_back(
        path, random.Random(0), ["длина", "вес", "класс", "да", "нет"], encoding, encoding=encoding
    )


@pytest.mark.parametrize("header", ["año,país,categoría", "durée,année,température", "Größe,Stück,Straße"])
def test_a_western_header_over_numbers_is_not_taken_for_east_asian(header, path):
    rng = random.Random(0)
    for rows in 5, 20, 60, 300:
        lines = [",".join(f"{100 * rng.random():.2f}" for _ in range(3)) for _ in range(rows)]
        path.write_bytes("\r\n".join([header, *lines]).encode("cp1252"))
        assert ",".join(read_table(path)) == header


def test_one_accent_at_the_end_of_a_long_file_is_seen(path):
    for encoding in ("utf-8", "cp1252"):
        path.write_bytes(("x,city\n" + "1.5,Oslo\n" * 50_000 + "2.5,Köln\n").encode(encoding))
        assert read_table(path)["city"].iloc[-1] == "Köln"


@pytest.mark.parametrize(
    ("encoding", "message"), [("utf-8", "Byte 6 is not text"), ("klingon", "takes a name")]
)
def test_a_wrong_encoding_is_refused(encoding, message, path):
    path.write_bytes("a,b\nKöln,1\n".encode("cp1252"))
    with pytest.raises(ValueError, match=message):
        read_table(path, encoding=encoding)


def write_workbook(frame, path):
    book = openpyxl.Workbook()
    for row in [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]:
        book.active.append(row)
    book.save(path)


def random_frame(rng):
    rows = int(rng.integers(20, 60))
    seconds = pd.to_timedelta(rng.integers(0, 86_400, rows), unit="s")
    columns = {
        "thousandths": rng.integers(1000, 9000, rows) // 10 / 100 + 0.005,
        "real": rng.normal(size=rows).round(9),
        "whole": rng.integers(-5, 30, rows),
        "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 400, rows), unit="D"),
        "moment": pd.Timestamp("2024-02-03") + 9 * seconds,
        "clock": (pd.Timestamp(0) + seconds).time,
        "wait": 3 * seconds,
        "member": rng.random(rows) < 0.5,
        "colour": rng.choice(["red", "Red", "blue", "grün"], rows, p=[0.45, 0.05, 0.3, 0.2]),
        "load": [f"{weight} kg" for weight in rng.integers(500, 999, rows)],
        "counter": np.arange(rows) + 1,
    }
    frame = pd.DataFrame(columns)[rng.permutation(list(columns))[: rng.integers(3, 12)]]
    frame = frame.round({"thousandths": 3}) if "thousandths" in frame else frame
    for name in {"real", "day", "wait", "colour"} & set(frame):
        frame.loc[7, name] = None
    return frame.assign(label=np.sort(rng.integers(2, size=rows)))


@pytest.mark.parametrize("seed", range(12))
def test_a_table_gives_the_same_inputs_as_csv_workbook_parquet_and_frame(seed, path):
    frame = random_frame(np.random.default_rng(seed))
    X, y = frame.drop(columns="label"), frame["label"].to_numpy()
    with pytest.warns() if "counter" in X else np.errstate():
        encoder = Encoder.fit(X, y)
    for write in (lambda f, p: f.to_csv(p, index=False), write_workbook, pd.DataFrame.to_parquet):
        write(frame, path)
        problem = read_problem(path)
        twin = Encoder.fit(problem.X, problem.y.to_numpy())
        assert [number.style for number in twin.numbers] == [number.style for number in encoder.numbers]
        np.testing.assert_array_equal(twin.transform(problem.X), encoder.transform(X))


def test_a_workbooks_numbers_are_not_read_as_its_text_is(path):
    columns = {
        "typed": [1.125, 2.375, 3.5, 4.625],
        "text": ["1,5", "2,25", "1.200,5", "3"],
        "mixed": [1.125, "2,5", "n/a", 4.375],
        "dated": [dt.datetime(2024, 2, 1), "13/02/2024", None, dt.datetime(2024, 2, 3)],
    }
    write_workbook(pd.DataFrame(columns), path)
    table = read_table(path, decimal="comma")
    np.testing.assert_array_equal(
        table.iloc[:, :3].T, [columns["typed"], [1.5, 2.25, 1200.5, 3], [1.125, 2.5, np.nan, 4.375]]
    )
    assert table["dated"].dropna().dt.strftime("%m-%d").tolist() == ["02-01", "02-13", "02-03"]
    assert np.isnan(read_table(path, missing="3.5")["typed"][2])


def test_a_word_among_a_workbooks_numbers_is_named(path):
    write_workbook(pd.DataFrame({"x": [*np.arange(30) / 8, "oops"], "y": 1}), path)
    with pytest.raises(ValueError, match="Row 32, column 'x': 'oops'"):
        read_table(path)


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_on_request(state, path):
    book = openpyxl.Workbook()
    book.create_sheet("lists").sheet_state = state
    for sheet, rows in zip(book, (3, 30), strict=True):
        for row in [["a", "b"], *[[1.5, 2]] * rows]:
            sheet.append(row)
    book.save(path)
    assert (len(read_table(path)), len(read_table(path, sheet="lists"))) == (3, 30)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        *((pa.array([dt.timedelta(seconds=90), None], pa.duration(u)), 90) for u in ("s", "ms", "us", "ns")),
        *((pa.array([dt.time(0, 1, 30), None], kind), 90) for kind in (pa.time32("ms"), pa.time64("ns"))),
        (pa.array([dt.date(1970, 1, 2), None]), 86_400),
        (pa.array([3600, None], pa.timestamp("s", "Asia/Tokyo")), 3600),
        (pa.array([decimal.Decimal("1.125"), None]), 1.125),
        (pa.array([2**64 - 1, None], pa.uint64()), 2.0**64),
        (pa.array([b"2.5", None]), 2.5),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_parquets_types_keep_their_values(column, expected, path):
    pa.parquet.write_table(pa.table({"x": column, "y": ["a", "b"]}), path)
    np.testing.assert_array_equal(read_problem(path).X["x"], [expected, np.nan])


def test_what_pandas_stores_in_parquet_is_understood(path):
    frame = pd.DataFrame(
        {
            "store": ["north", "south"] * 6,
            "zone": pd.Categorical([10, 20, 30] * 4),
            "month": pd.period_range("1970-02", periods=12, freq="M"),
            "band": pd.cut(np.arange(12), 2).astype(str),
            "tags": [["a"]] * 12,
            "sales": np.arange(12) ** 1.5,
        }
    )
    frame.set_index("store").to_parquet(path)
    problem = read_problem(path)
    assert (list(problem.X), problem.y.name) == (["store", "zone", "month", "band"], "sales")
    assert list(problem.X["zone"].cat.categories) == ["10", "20", "30"]
    assert problem.X["month"][0] == 31 * 86_400
    assert problem.notes[0].startswith("Column 'tags' is left out")


def test_uuids_and_long_numbers_stay_distinct(path):
    codes = [2**60 + 1, 2**60 + 2, 2**60 + 3] * 10
    keys = pa.array([uuid.UUID(int=7919 * i).bytes for i in range(30)], pa.uuid())
    pa.parquet.write_table(pa.table({"key": keys, "code": codes, "label": codes[::-1]}), path)
    problem = read_problem(path)
    assert list(problem.X) == ["code"]
    assert list(map(int, problem.X["code"])) == list(map(int, problem.y[::-1])) == codes
    assert list(map(int, read_table(path)["code"])) == codes
    path.write_text(f"a,b\n{2**60 + 1},x\n{2**61 + 1},y\n")
    assert read_table(path)["a"].tolist() == [2**60 + 1, 2**61 + 1]


ARFF = r"""% a comment
@Relation 'a b'  % another
@attribute 'the size' REAL [0, 9] % and another
@attribute kind{'x, 1',"y%",z}
@attribute note string
@attribute day date "yy-MM-dd'T'HH'h'"
@data
1.125,'x, 1','it\'s\t\\',24-01-05T07h % first
2 "y%"	007 ? , {3}
{0 4, 2 "{}"},{0.5}
{}
"""


def test_arff_follows_wekas_grammar(path):
    path.write_text(ARFF)
    table = read_table(path)
    assert table["the size"].tolist() == [1.125, 2, 4, 0]
    assert table["kind"].tolist() == ["x, 1", "y%", "x, 1", "x, 1"]
    assert table["note"][:3].tolist() == ["it's\t\\", "007", "{}"]
    assert table["day"].dropna().tolist() == [dt.datetime(2024, 1, 5, 7)]
    assert read_problem(path, target="kind").weights.tolist() == [1, 3, 0.5, 1]


@pytest.mark.parametrize(
    ("form", "cell", "expected"),
    [
        ("", "2024-01-05T07:08:09", dt.datetime(2024, 1, 5, 7, 8, 9)),
        ("dd/MM/yyyy", "01/02/2024", dt.datetime(2024, 2, 1)),
        ("yyyyMMdd", "20240201", dt.datetime(2024, 2, 1)),
        ("'EEE, d MMM yyyy h:mm a Z'", "'Thu, 1 Feb 2024 1:30 PM +0100'", dt.datetime(2024, 2, 1, 12, 30)),
        ("HH:mm:ss.SSS", "14:10:00.250", dt.timedelta(hours=14, minutes=10, milliseconds=250)),
    ],
)
def test_an_arff_date_has_its_declared_format(form, cell, expected, path):
    path.write_text(f"@relation r\n@attribute day date {form}\n@data\n{cell}\n")
    assert read_table(path)["day"].tolist() == [expected]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('2 "y%"', "2 w", "Row 9, column 'kind': 'w' is not one of its declared"),
        ("24-01-05", "24-13-05", "Row 8, column 'day'.*declared format"),
        ("007", "two words", "Row 9 has 5 cells"),
        ("007", "'007", "Row 9 opens a quotation"),
        ("{3}", "{-3}", "Row 9 has the weight"),
        ("{0 4,", "{9 4,", "Row 10 must hold pairs"),
        ("string", "relational", "Row 5.*'relational'"),
    ],
)
def test_a_broken_arff_file_is_refused_at_its_row(right, wrong, message, path):
    path.write_text(ARFF.replace(right, wrong))
    with pytest.raises(ValueError, match=message):
        read_table(path)


def test_arff_rows_read_alike_however_each_is_written(path):
    rng = random.Random(0)
    notes = {"plain": "plain", "'a, b'": "a, b", '"c%d"': "c%d", r"'it\'s'": "it's", "'say \"x\"'": 'say "x"'}
    rows = [(rng.randrange(999) / 8, rng.choice(list(notes)), rng.choice([1, 1, 1, 2])) for _ in range(200)]
    lines = [
        rng.choice([",", ",", ", ", "\t", " ,"]).join([str(size), note, "x"])
        + (", {2}" if weight == 2 else rng.choice(["", "", " % why, 'not'", "\n", "\n% 1,b,x"]))
        for size, note, weight in rows
    ]
    head = "@relation r\n@attribute size real\n@attribute note string\n@attribute kind {x}\n@data\n"
    path.write_text(head + "\n".join(lines), newline="\r\n")
    assert read_table(path).to_numpy().tolist() == [[size, notes[note], "x"] for size, note, _ in rows]
    assert read_problem(path, target="size").weights.tolist() == [weight for *_, weight in rows]


@pytest.mark.parametrize(("row", "cells"), [("3", 1), ("3,4,5", 3), ("3,,", 1)])
def test_an_arff_row_of_the_wrong_length_is_refused(row, cells, path):
    path.write_text(f"@relation r\n@attribute a real\n@attribute b real\n@data\n1,2\n\n{row}\n5,6\n")
    with pytest.raises(ValueError, match=f"Row 7 has {cells} cells"):
        read_table(path)


@pytest.mark.parametrize(
    "levels",
    [
        np.array([1e-7, 1e-5, 1e21]),
        np.array([0.1, 0.2, 0.7], np.float32),
        pd.array([0.1, 0.2, None], "Float32"),
        pd.Categorical(np.array([0.1, 0.2, 0.7], np.float32)),
        pd.to_datetime(["2024-01-01", "2024-02-01", "2024-03-01"]),
        pd.to_timedelta([1, 2, 3], "h"),
    ],
)
def test_values_that_are_categories_are_known_again(levels):
    X = pd.DataFrame({"level": levels})
    (codes,) = Encoder.fit(X, categorical=["level"]).codes(X)
    assert sorted(codes) == [0, 1, 2]
