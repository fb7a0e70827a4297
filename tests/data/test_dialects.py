"""However a table is saved, it reads as the clean file does."""

import datetime as dt
import gzip
import random
import re
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gradless.data import read_problem, read_table

HEADER = ["size", "price", "share", "city", "label"]
ROWS = [
    [
        1.5 + i / 4,
        1200.0 + 150 * (i % 7),
        (10 + i) / 100,
        ["Köln", "New York", "Oslo"][i % 3],
        ["sí", "no"][i % 2],
    ]
    for i in range(24)
]
ROWS[5][0] = ROWS[11][1] = None


def lines(mark=",", gap="", number=lambda column, value: repr(value)):
    def cell(column, value):
        text = gap if value is None else value if isinstance(value, str) else number(column, value)
        return f'"{text}"' if mark.strip() and mark.strip() in text else text

    return [mark.join(cell(*item) for item in enumerate(row)) for row in [HEADER, *ROWS]]


def text(*args, **kwargs):
    return "\n".join(lines(*args, **kwargs)) + "\n"


def english(column, value):
    return [repr(value), f"${value:,.0f}", f"{value * 100:.0f}%"][column]


def german(column, value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,")) + (" €" if column == 1 else "")


def aligned(justify):
    return "\n".join("  ".join(justify(cell, 10) for cell in line.split("|")) for line in lines("|", "?"))


CLEAN = text()
FORMS = {
    "semicolon": text(";"),
    "tab": text("\t"),
    "pipe": text("|"),
    "left-aligned": aligned(str.ljust),
    "right-aligned": aligned(str.rjust),
    "aligned with empty cells": aligned(str.rjust).replace("?", " "),
    "printed by pandas": pd.DataFrame(ROWS, columns=HEADER).to_string(),
    "single quotes": "".join("'" + line.replace(",", "','") + "'\n" for line in lines()),
    "units under the header": CLEAN.replace("label\n", "label\nm,$,(%),,\n"),
    "title as wide as the table": "Sales, north, south, east, west\n" + CLEAN,
    "total among the labels": CLEAN + "99,39000,5.2,,Total\n",
    "decomposed accents": CLEAN[:300] + unicodedata.normalize("NFD", CLEAN[300:400]) + CLEAN[400:],
    "spaces and quotes": text(" ", "NA").replace("New York", '"New York"'),
    "decimal commas": text(";", number=german),
    "quoted decimal commas": text(",", number=german),
    "dollars and percentages": text(number=english),
    "spaces around cells": text(" , ", number=english),
    "grouping spaces": text(";", number=lambda _, v: f"{v:,.2f}".replace(",", "\xa0").replace(".", ",")),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": text("\t").encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "windows-1252": text(";", number=german).encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "title": "Sales, by city\nExported 2024-01-05\n\n" + CLEAN,
    "padded title": "Sales;;;;\nYear;2024;;;\n;;;;\n" + text(";"),
    "aligned title": "Sales in all our cities\n\n" + aligned(str.ljust),
    "sep line": "sep=;\n" + text(";"),
    "total": CLEAN + "Total,39000,5.2,,\n",
    "unnamed total": CLEAN + "99,39000,5.2,,\n",
    "footnote": CLEAN + "\nSource: our own books, 2024\n* provisional,,,,\n",
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "margin": "".join(f",{line}\n" for line in lines()),
    "repeated header": "\n".join([*lines()[:9], lines()[0], *lines()[9:]]),
    "question marks": text(gap="?"),
    "NA": text(gap="NA"),
    "label spellings": CLEAN.replace(",no\n", ", NO \n", 3).replace("Oslo", "OSLO", 2),
    "gzip": gzip.compress(CLEAN.encode()),
}


def assert_clean(problem, names=HEADER):
    expected = pd.DataFrame(ROWS, columns=names)
    assert list(problem.X.columns) == names[:4]
    np.testing.assert_array_equal(problem.X.iloc[:, :3], expected.iloc[:, :3].astype(float))
    assert problem.X.iloc[:, 3].tolist() == expected.iloc[:, 3].tolist()
    assert problem.y.tolist() == expected.iloc[:, 4].tolist()


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(form, saved):
    assert_clean(read_problem(saved(FORMS[form])))


def test_a_file_with_no_header_loses_no_row(saved):
    assert_clean(read_problem(saved("\n".join(lines()[1:]))), [f"column{i}" for i in range(1, 6)])


@pytest.mark.parametrize("header", ["", "buying,doors,class\n"])
def test_a_table_of_words_alone_is_read_with_or_without_a_header(header, saved):
    rows = [f"{a},{b},{c}\n" for a in ("high", "low") for b in ("2", "3", "5more") for c in ("acc", "unacc")]
    problem = read_problem(saved(header + "".join(rows * 2)))
    assert problem.X.shape == (24, 2)
    assert set(problem.X.iloc[:, 1]) == {"2", "3", "5more"}


@pytest.mark.parametrize("header", ["0,1,2,3", "0,1,2,target", "2019,2020,2021,kind"])
def test_numbers_can_be_names(header, saved):
    rows = "".join(f"{i / 7:.2f},{i % 5}.5,{i % 3}.25,{i % 2}\n" for i in range(30))
    assert list(read_table(saved(f"{header}\n{rows}")).columns) == header.split(",")


def test_row_names_without_a_name_do_not_shift_the_header(saved):
    head, *body = lines()
    assert_clean(read_problem(saved("\n".join([head, *(f"r{i},{line}" for i, line in enumerate(body))]))))


def test_a_workbook_is_read_from_the_sheet_that_holds_a_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this workbook"])
    sheet = book.create_sheet("Data")
    for row in [["A title"], [], HEADER, *ROWS]:
        sheet.append([None, *row])
    book.save(path := tmp_path / "book.xlsx")
    assert_clean(read_problem(path))

    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(ValueError, match="--sheet"):
        read_problem(path)
    assert_clean(read_problem(path, sheet="Data"))
    assert_clean(read_problem(path, sheet="2"))


def test_parquet(tmp_path):
    frame = pd.DataFrame(ROWS, columns=HEADER, index=np.arange(24)[::-1] ** 2).astype({"city": "category"})
    frame.to_parquet(path := tmp_path / "table.parquet")
    assert_clean(read_problem(path))


def test_dates_and_booleans_read_alike_from_every_format(tmp_path):
    days = [dt.datetime(2024, 1, 1, 8) + dt.timedelta(days=3 * i) for i in range(12)]
    frame = pd.DataFrame({"when": days, "member": [True, False, False] * 4, "label": [1, 2] * 6})
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    for suffix in ("csv", "parquet", "xlsx"):
        problem = read_problem(tmp_path / f"t.{suffix}")
        assert problem.X["when"].tolist() == [1704096000 + 259200 * i for i in range(12)]
        assert problem.X["member"].tolist() == ["True", "False", "False"] * 4
        assert problem.y.tolist() == [1, 2] * 6


def test_arff(saved):
    head = "% notes\n@RELATION t\n@attribute size numeric\n@attribute 'price' REAL\n@attribute share real\n"
    head += "@attribute city {Köln,'New York',Oslo}\n@attribute label {sí, no}\n\n@data\n% more notes\n"
    assert_clean(read_problem(saved(head + "\n".join(lines(gap="?")[1:]).replace("New York", "'New York'"))))


def test_sparse_arff(saved):
    table = read_table(saved("@relation t\n@attribute a real\n@attribute b {x,y}\n@data\n{0 2.5}\n{1 y}\n"))
    assert table.to_dict("list") == {"a": [2.5, 0], "b": ["x", "y"]}


@pytest.mark.parametrize(
    "style",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%y",
        "%d %b %Y",
        "%B %d, %Y",
        "%Y-%m-%dT%H:%M:%SZ",
        "%m/%d/%Y %I:%M %p",
    ],
)
def test_dates(style, saved):
    days = [dt.datetime(2024, 2, 3) + dt.timedelta(days=5 * i) for i in range(9)]
    table = read_table(saved("when;n\n" + "".join(f"{day:{style}};1\n" for day in days)))
    assert table["when"].tolist() == days


@pytest.mark.parametrize("style", ["%d/%m/%y", "%d-%b-%y", "%m/%d/%y %H:%M +0100", "%b %d, %y"])
def test_a_year_of_two_digits_lies_from_1950_to_2049(style, saved):
    days = [dt.datetime(year, 3, 25, 12) for year in (1950, 1968, 1976, 1999, 2000, 2049)]
    table = read_table(saved("when;n\n" + "".join(f"{day:{style}};1\n" for day in days)))
    assert table["when"].dt.date.tolist() == [day.date() for day in days]


@pytest.mark.parametrize(
    ("content", "option", "settled", "first"),
    [
        ("a\tb\n1,200\tx\n3,400\ty\n", "--decimal", {"decimal": "comma"}, 1.2),
        ("a;b\n1.200;x\n3.400;y\n", "--decimal", {"decimal": "comma"}, 1200),
        (
            "a,b\n" + "".join(f"24-01-{day:02},x\n" for day in range(1, 31)),
            "--dates",
            {"dates": "day-first"},
            dt.datetime(2001, 1, 24),
        ),
        ("a,b\n01/02/2024,x\n03/04/2024,y\n", "--dates", {"dates": "day-first"}, dt.datetime(2024, 2, 1)),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(content, option, settled, first, saved):
    with pytest.raises(ValueError, match=f"Row 2, column 'a'.*{option}"):
        read_table(saved(content))
    assert read_table(saved(content), **settled)["a"][0] == first


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (",,\n,,\n", "empty"),
        ("a,b,c\n", "no rows"),
        (bytes(range(256)) * 4, "not a workbook"),
        (b"PK\x03\x04 cut short", "workbook"),
        (b"PAR1\x15 cut short", "Parquet"),
        (CLEAN.replace("New York", "York, New", 1), "Row 3 has 6 cells"),
        (CLEAN.replace("Oslo", '"Oslo', 1), "Row 4 opens a quotation"),
        (text(" ").replace("New York", "Rome"), "Row 7 has 4 cells"),
    ],
    ids=lambda value: value[:12] if len(value) < 30 else "file",
)
def test_a_broken_file_is_refused_with_its_cause(content, message, saved):
    with pytest.raises(ValueError, match=message):
        read_problem(saved(content))


def random_file(rng):
    """Return a random table's header and rows, and its bytes in a random dialect."""
    mark = rng.choice([",", ";", "\t", "|", "  "])
    spaced = mark == "  "
    marks = str.maketrans(",.", rng.choice([",.", ".,"]))
    gap = rng.choice(["?", "NA"] if spaced else ["?", "NA", ""])
    words = ["red", "Zoë", "New York", "x-1", "it's"] + ([] if spaced else ["a, b", 'say "hi"', "p;q"])
    kinds = [rng.choice(["whole", "real", "word"]) for _ in range(rng.randint(1, 7))]
    kinds.insert(rng.randint(0, len(kinds)), "real")
    header = [rng.choice(["größe", "net price", "x", "Rate (%)"]) + str(i) for i in range(len(kinds))]
    pools = [rng.sample(words, 3) for _ in kinds]
    grouping = rng.choice(["", ","])

    def draw(kind, pool):
        if kind == "word":
            return rng.choice(pool)
        return rng.randint(-50, 5000) if kind == "whole" else round(rng.uniform(-10, 3000), 2)

    def cell(value):
        if value is None:
            return gap
        if not isinstance(value, str):
            value = format(value, grouping + (".2f" if isinstance(value, float) else "d")).translate(marks)
        quoted = not spaced and (mark in value or '"' in value or rng.random() < 0.1)
        return '"' + value.replace('"', '""') + '"' if quoted else value

    rows = [[draw(*column) for column in zip(kinds, pools, strict=True)] for _ in range(rng.randint(8, 90))]
    for row in rng.sample(rows, 3):
        row[rng.randrange(len(row))] = None
    has_header = rng.random() < 0.75
    padding = rng.choice(["", " "]) if mark in ",;|" else ""
    body = [(mark + padding).join(map(cell, row)) for row in [header] * has_header + rows]
    for _ in range(rng.choice([0, 0, 3])):
        body.insert(rng.randint(0, len(body)), rng.choice(["", mark * (len(kinds) - 1)]))
    title = rng.choice([[], [], ["Quarterly report"], ["Results" + mark * (len(kinds) - 1), ""]]) * has_header
    content = rng.choice(["\n", "\r\n", "\r"]).join([*title, *body, *rng.choice([[], [""]])])
    return (
        header if has_header else None,
        rows,
        content.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])),
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_random_table_in_a_random_dialect_reads_back(seed, saved):
    rng = random.Random(seed)
    for _ in range(40):
        header, rows, content = random_file(rng)
        table = read_table(saved(content))
        assert header is None or list(table.columns) == header, content
        read = table.astype(object).where(table.notna() & (table != "NA"), None)
        assert read.to_numpy().tolist() == rows, content


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.5", "***", "---", "#DIV/0!", "2.5*", "-3.5#"], [1.5, None, None, None, 2.5, -3.5]),
        (["\N{MINUS SIGN}1.159", "2.5"], [-1.159, 2.5]),
        (["850 kg", "1,200.5kg", "NA", "0"], [850, 1200.5, None, 0]),
        (["3,5 °C", "-1,25 °C"], [3.5, -1.25]),
        (["14:10", "0:05:30", "12:30 am", "2:10 PM"], [51_000, 330, 1800, 51_000]),
        (["59:30", "1:02:10", "2 days 00:00:01.5"], [3570, 3730, 172_801.5]),
    ],
)
def test_fillers_footnote_marks_units_and_times(cells, values, saved):
    rows = "".join(f"{i % 3}.5;{cell};{'ab'[i % 2]}\n" for i, cell in enumerate(cells * 9))
    column = read_problem(saved("n;x;y\n" + rows)).X["x"]
    np.testing.assert_array_equal(column, np.array(values * 9, float))


def test_stars_alone_are_categories_and_mixed_units_are_refused(saved):
    rows = [f"{'*' * (1 + i % 3)},{800 + i} {'lb' if i == 9 else 'kg'},{i % 2}\n" for i in range(30)]
    path = saved("stars,load,y\n" + "".join(rows))
    with pytest.raises(ValueError, match="'load' mixes units: kg, lb"):
        read_problem(path)
    assert set(read_problem(path, drop="load").X["stars"]) == {"*", "**", "***"}


NUMBERS = "".join(f"{i % 7}.5,{i % 5}.25,{i % 3}.75,{i % 2}\n" for i in range(40))


@pytest.mark.parametrize(
    ("top", "first_name"),
    [
        (",1,2,3\nkey,width,height,grade\n", "key"),
        ("SITE,Nowhere\nDESIGN,1,Heat,Cool,Wind,6\nSPANS,6,2,3\nSOIL,3,.5,6.5\nNOTE,none\n", "column1"),
        ("2024,1,5,0\nSite,North\nkey,width,height,grade\n", "key"),
    ],
)
def test_the_advice_on_an_odd_start_works(top, first_name, saved):
    with pytest.raises(ValueError, match=r"^The table seems to start") as error:
        read_problem(saved(top + NUMBERS))
    rows = int(re.search(r"--skip-rows (\d+)", str(error.value))[1])
    problem = read_problem(saved(top + NUMBERS), skip_rows=rows)
    assert (problem.X.shape, problem.X.columns[0]) == ((40, 3), first_name)


def test_titles_and_remarks_inside_a_table_are_no_rows_and_no_cells(saved):
    header = "a,b,c,y\n"
    remarked = NUMBERS.replace(",1\n", ",1,provisional\n", 2)
    table = read_table(saved(f"North,,,\n{header}{NUMBERS}South,,,\n{header}{remarked}East\n{NUMBERS}"))
    pd.testing.assert_frame_equal(table, read_table(saved(header + NUMBERS * 3)))
    assert "Skipped 2 titles inside the table (row 43, 85)." in table.attrs["notes"]
