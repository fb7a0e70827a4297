"""Tables that were laid out for people to read, and cells as other programs write them."""

import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gradless.data import read_problem, read_table

rng = np.random.default_rng(0)
SALES = pd.DataFrame(
    {
        "region": np.repeat(["East", "North", "SE"], 8),
        "price": rng.uniform(1, 9, 24).round(2),
        "units": rng.integers(1, 99, 24),
    }
)


@pytest.fixture
def saved(tmp_path):
    def save(*parts, **options):
        pd.concat(parts).to_csv(tmp_path / "t.csv", index=False, **options)
        return tmp_path / "t.csv"

    return save


def summary(name, rows=SALES, statistic="sum"):
    return pd.DataFrame([{"region": name, **rows[["price", "units"]].agg(statistic).round(2)}])


GROUPS = list(SALES.groupby("region"))
LAYOUTS = {
    "subtotals": [part for name, rows in GROUPS for part in (rows, summary(f"{name} Total", rows))],
    "subtotals above": [part for _, rows in GROUPS for part in (summary("Subtotal", rows), rows)],
    "total first": [summary("Total"), SALES],
    "total last": [SALES, summary("Total")],
    "statistics": [SALES, *(summary(name, SALES, name.lower()) for name in ("Mean", "Median", "Std", "Max"))],
}


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_that_sum_up_others_are_left_out(layout, options, saved):
    table = read_table(saved(*LAYOUTS[layout], **options))
    pd.testing.assert_frame_equal(table, SALES)
    assert "total" in table.attrs["notes"][0]


def test_rows_that_are_only_named_like_summaries_stay(saved):
    names = np.random.default_rng(0).choice(["Brand Total", "Brand Max"], 900, p=[0.2, 0.8])
    assert len(read_table(saved(pd.DataFrame({"name": names, "units": rng.integers(1, 4, 900)})))) == 900
    assert len(read_table(saved(SALES[:17], summary("Total", SALES[:17])))) == 17


def test_a_name_that_adds_up_its_few_neighbours_by_chance_stays(saved):
    assert len(read_table(saved(SALES[:2], summary("Total Care", SALES[:2]), SALES[2:]))) == 25


@pytest.mark.parametrize("names", [["mean", "max"], ["average", "maximum"]])
def test_a_category_named_like_a_statistic_stays_below_one_named_like_a_mean(names, saved):
    table = SALES.assign(region=[names[0], "none"] * 11 + names)
    pd.testing.assert_frame_equal(read_table(saved(table)), table)


def test_rows_that_are_merged_whole_count_once(tmp_path):
    book = openpyxl.Workbook()
    for top, cells in enumerate([SALES.columns, *SALES.to_numpy()]):
        for column, cell in zip("ABC", cells, strict=True):
            book.active[f"{column}{2 * top + 1}"] = cell
            book.active.merge_cells(f"{column}{2 * top + 1}:{column}{2 * top + 2}")
    book.save(tmp_path / "t.xlsx")
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.xlsx"), SALES)


def test_a_cell_merged_down_a_column_is_in_each_of_its_rows(tmp_path):
    SALES.set_index(["region", "price"]).to_excel(tmp_path / "t.xlsx")
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.xlsx"), SALES)


def test_words_that_head_their_groups_are_pointed_out(saved):
    pivoted = SALES.assign(region=SALES["region"].mask(SALES["region"].duplicated()))
    assert "fill them in" in read_problem(saved(pivoted)).notes[0]


@pytest.mark.parametrize(
    "names",
    [["1990", "2005", "2019"], ["1/22/20", "1/23/20", "1/24/20"], ["Jan 2024", "Feb 2024", "Mar 2024"]],
)
def test_periods_may_name_the_columns(names, saved):
    wide = SALES.assign(more=SALES["units"] + 1).set_axis(["region", *names], axis=1)
    pd.testing.assert_frame_equal(read_table(saved(wide)), wide)


def test_a_first_row_of_data_may_look_like_years(saved):
    table = SALES.assign(price=1990 - 99 * SALES.index, units=1995 + 200 * SALES.index)
    assert len(read_table(saved(table.assign(more=2001 + 150 * SALES.index), header=False))) == 24


def test_a_last_column_of_remarks_is_the_target_only_if_named(saved):
    path = saved(SALES.assign(remark=["check", "redo", "check"] + [""] * 21))
    with pytest.raises(ValueError, match=r"mostly empty.*: region, price, units\."):
        read_problem(path)
    assert len(read_problem(path, target="remark").y) == 3


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([" $ -   ", " $ 1,200.50 "], [0, 1200.5]),
        (["\N{EN DASH}1.5", "2.25"], [-1.5, 2.25]),
        (["18\N{EN DASH}", "65\N{EN DASH}"], ["18\N{EN DASH}", "65\N{EN DASH}"]),
        (["Market 2019", "Januar 2020"], ["Market 2019", "Januar 2020"]),
        (
            [f"31/12/{year:02}" for year in range(31)],
            [dt.datetime(year, 12, 31) for year in range(2000, 2031)],
        ),
        (["1 year", "12 years"], [1, 12]),
        (["58 690,50 zł", "12,25 zł"], [58690.5, 12.25]),
        (["USD 5", "$6"], [5, 6]),
        (["2024/02/04 11:17:15 PM GMT+1"], [dt.datetime(2024, 2, 4, 22, 17, 15)]),
        (["2024/02/04 11:17:15\N{NARROW NO-BREAK SPACE}PM EST"], [dt.datetime(2024, 2, 4, 23, 17, 15)]),
        (["2024-02-04 23:17:15,250"], [dt.datetime(2024, 2, 4, 23, 17, 15, 250_000)]),
        (
            ["February 2024", "Mar-1999", "11/2024"],
            pd.to_datetime(["2024-02", "1999-03", "2024-11"]).tolist(),
        ),
    ],
)
def test_cells_as_other_programs_write_them(cells, values, saved):
    assert read_table(saved(pd.DataFrame({"cell": cells, "n": 1})))["cell"].tolist() == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("price,n\n$5,1\n€6,2\n$7,3\n", r"mixes currencies: \$, €"),
        ('a,b,c\nx,1,2\n"y,3,4\nz,5,6\n"w,7,8\n', "Row 3 opens a quotation mark"),
        ('a,b,c\n1,"big,2\n3,15",4\n5,x,6\n', "Row 2 opens a quotation mark"),
        ('{"a":1,"b":"x"}\n{"a":2,"b":"y"}\n', "JSON"),
        ("<html><table><tr><td>1</td></tr></table></html>", "HTML"),
    ],
)
def test_what_would_be_misread_is_refused(text, message, tmp_path):
    (tmp_path / "t.csv").write_text(text, "utf-8")
    with pytest.raises(ValueError, match=message):
        read_table(tmp_path / "t.csv")


@pytest.mark.parametrize("name", SALES.columns)
@pytest.mark.parametrize("note", ["a\nb", "a, b\nc", "a, b\nc, d", "a, b, c\nd", "a\nb, c, d"])
def test_cells_of_several_lines_are_no_stray_quotes(note, name, saved):
    notes = [note, "plain"] * 12
    assert read_table(saved(SALES.assign(**{name: notes})))[name].tolist() == notes


def test_long_cells_of_many_lines_do_not_hide_the_delimiter(saved):
    table = SALES.assign(region="This includes:" + '\n- growing of "crops"; and so on' * 40)
    pd.testing.assert_frame_equal(read_table(saved(table)), table)


def test_rows_with_no_target_are_not_called_totals(saved):
    gappy = SALES.assign(price=SALES["price"].mask(SALES.index % 8 == 7))
    assert "3 rows with no target (row" in read_problem(saved(gappy), target="price").notes[0]
