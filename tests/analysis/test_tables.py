import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.errors import InputError
from plasticity.tables import Numbers, read_table


def save(folder, content):
    path = folder / "table.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def costs(path):
    table = read_table(path, ["name", "cost"])
    rows = list(table.rows())
    numbers = Numbers(table, rows, {"cost": "$"})
    return [numbers.read(row, "cost") for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "name,cost\na,1234.5\nb,2\n",
        "\ufeffName;COST\r\na;1234,5\r\nb;2\r\n",
        "sep=;\nname;cost\na;1.234,50 $\n;\nb;2",
        'Costs, "draft\n\n name , Cost ($) ,,\na, "$1,234.50",,\n\nb,2.000\n',
        "\tname\tcost\r\ta\t1\u00a0234,5\r\tb\t2,000\r",
        "name,cost\na,1.2345E+03\nname,cost\nb,USD 2\n",
        "name,cost\na,\uff11234\uff0e5\nb,2\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert costs(save(tmp_path, text)) == [1234.5, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("name,price\na,1\n", "row 1: the header has no column cost; it has name, price"),
        ("name,cost,Cost\na,1,2\n", "two columns are named 'cost'"),
        ("name,cost\n\na,1,5\n", "row 3: it has more cells"),
        ('name,cost\na,1\n"b,2\nc,3\n', "row 3: .*quote"),
        ("name;cost\na;1.234\n", "row 2: cost: '1.234' may be 1.234 or 1234"),
        ('name,cost\na,"1,234"\n', "may be 1.234 or 1234"),
        ("name,cost\na,nan\n", "row 2: cost: 'nan' is not a number"),
        ("name,cost\na,1e999\n", "not a number"),
        ("name,cost\na,5%\n", "not a number"),
        ("name,cost\na\n", "row 2: cost: the cell is empty"),
        ("name,cost\né,1\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_message_names_row_and_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        costs(save(tmp_path, content))


def test_cells_stay_text_and_rows_are_numbered_as_in_a_spreadsheet(tmp_path):
    table = read_table(save(tmp_path, 'input,target\n"two\r\nlines",007\nx,1.0\n'), ["Input"])
    assert list(table.rows()) == [
        (2, {"input": "two\r\nlines", "target": "007"}),
        (3, {"input": "x", "target": "1.0"}),
    ]


cell = st.text('ab7é,;|\t"\n\r ', max_size=8).map(lambda text: "x" + text)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(cell, cell), max_size=4), st.sampled_from(",;\t|"))
def test_what_a_csv_writer_wrote_is_read_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("input", "target"), *rows])
    table = read_table(path, ["input", "target"])
    assert [tuple(row.cells.values()) for row in table.rows()] == rows


def tsv_rows(folder, text):
    table = read_table(save(folder, f"input\ttarget\n{text}"), ["input", "target"])
    return [tuple(row.cells.values()) for row in table.rows()]


TABLE = "name\tcity\nAnn\tOslo\nWhere is Ann?"
STRAY = [('"Not again', "bad"), ("Fine", "good"), ('Only 9"', "meh")]


@pytest.mark.parametrize(
    "rows",
    [
        [("def f():\n\treturn 1", "x")],
        [("a\tb\nc\td", "x")],
        [(TABLE, "Oslo"), ('He said "no"', "x")],
        [(TABLE, "Oslo"), ("two\nlines", "x")],
        [(f'{TABLE} Say "Rome".', "Oslo")],
    ],
)
def test_a_quoted_tsv_cell_may_hold_tabs_and_line_breaks(tmp_path, rows):
    csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n").writerows(rows)
    assert tsv_rows(tmp_path, text.getvalue()) == rows


@pytest.mark.parametrize(
    "rows",
    [
        [*STRAY, ("Cold", "bad")],
        [*STRAY[:2], ('Only 9"', "bad")],
        [*STRAY[::2], ('A 5" nail', "x")],
    ],
)
def test_stray_quotes_in_a_tsv_join_no_rows(tmp_path, rows):
    assert tsv_rows(tmp_path, "\n".join(map("\t".join, rows))) == rows


@pytest.mark.parametrize("text", [f'"{TABLE}"\tOslo', "\n".join(map("\t".join, STRAY))])
def test_tsv_quotes_that_nothing_explains_are_refused(tmp_path, text):
    with pytest.raises(InputError, match="row 3: its quotes enclose a tab"):
        tsv_rows(tmp_path, f"q\ta\n{text}")
