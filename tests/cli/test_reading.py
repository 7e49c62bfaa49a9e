"""Files as people save them give the clean file's rows, or a message that names the cause."""

import datetime
import decimal
import gzip
import io
import json
import random

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from pocketron.cli.options import ReadOptions
from pocketron.cli.reading import Purpose, open_table, read_batches, source
from pocketron.cli.reading.delimited import Delimited
from pocketron.errors import InputError
from tests.sources.changes import change, with_schema

HEADER = ["age", "income", "city", "bought"]
ROWS = [
    [str(20 + at), f"{1000.25 + 7 * at}", ["Oslo", "São Paulo"][at % 3 == 0], ["no", "yes"][at % 2]]
    for at in range(30)
]
SAMPLES = [
    {"x": {"age": float(age), "income": float(income), "city": city}, "y": bought}
    for age, income, city, bought in ROWS
]


def text(rows=(HEADER, *ROWS), separator=",", end="\n", cell=str):
    return "".join(separator.join(map(cell, row)) + end for row in rows)


def with_commas(cell):
    return cell.replace(".", ",")


@pytest.fixture
def read(tmp_path):
    """Read bytes or text as a file, and give the samples, their lines and the bad rows."""

    def read(content, purpose=None, **options):
        path = tmp_path / "data"
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_table(str(path), ReadOptions(**options), purpose or Purpose()) as table:
            batches = list(read_batches(table))
        read.table = table
        read.columnar = [not isinstance(batch.x, list) for batch in batches if len(batch)]
        read.lines = [line for batch in batches for line in batch.lines]
        read.unlabelled = sum(batch.unlabelled for batch in batches)
        read.bad = [bad for batch in batches for bad in batch.bad]
        samples = [sample for batch in batches for sample in batch.samples()]
        return json.loads(json.dumps(samples), parse_constant={"NaN": None}.get)

    return read


def as_parquet(table):
    sink = pa.BufferOutputStream()
    parquet.write_table(table, sink)
    return sink.getvalue().to_pybytes()


def as_workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


ARFF = """% A comment
@RELATION shop
@attribute age numeric
@attribute 'income' real
@attribute city {Oslo, 'São Paulo'}
@attribute bought {no,yes}
@data
"""
FLAT = [sample["x"] | {"bought": sample["y"]} for sample in SAMPLES]
SAME_TABLE = {
    "clean": text(),
    "gzipped": gzip.compress(text().encode()),
    "byte-order mark": "\ufeff" + text(),
    "CRLF": text(end="\r\n"),
    "CR": text(end="\r"),
    "no last newline": text()[:-1],
    "tabs": text(separator="\t"),
    "bars": text(separator="|"),
    "semicolons": text(separator=";"),
    "decimal commas": text(separator=";", cell=with_commas),
    "quoted decimal commas": text(cell=lambda cell: f'"{with_commas(cell)}"'),
    "thousands": text(separator=";", cell=lambda c: f"1.{with_commas(c)[1:]}" if "." in c else c),
    "money": text(cell=lambda cell: f'"$1,{cell[1:]}"' if "." in cell else cell),
    "padded": text(cell=lambda cell: f"  {cell:12}"),
    "padded quotes": text(cell=lambda cell: f' "{cell}" '),
    "spaces and quotes": text(separator="   ", cell=lambda c: f'"{c}"' if " " in c else c),
    "blank lines": "\n\n" + text(end="\n\n"),
    "empty rows": text(end="\n,,,\n"),
    "trailing separators": text(end=",,\n"),
    "title": "Sales report\nMarch, 2024\n\n" + text(),
    "padded title": "Sales report,,,\n,,,\n" + text(),
    "title over several cells": "Exported:,today,by,\n" + text(),
    "dashes for units": text([HEADER, ["-", "-", "", ""], *ROWS]),
    "units in brackets": text([HEADER, ["(years)", "[kr]", "(name)", "(y/n)"], *ROWS]),
    "Excel's separator line": "sep=;\n" + text(separator=";"),
    "units": text([HEADER, ["years", "kr", "", "-"], *ROWS]),
    "row numbers": text([["", *HEADER], *([at, *row] for at, row in enumerate(ROWS))]),
    "R's row names": text([HEADER, *([2 * at + 1, *row] for at, row in enumerate(ROWS))]),
    "a title and row names": "Sales\n" + text([HEADER, *([n, *r] for n, r in enumerate(ROWS))]),
    "joined files": text([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "label's case": text().replace("yes", "YES", 1).replace(",no", ",No.", 2),
    "flat JSON Lines": "\n".join(map(json.dumps, FLAT)),
    "single quotes": text(cell=lambda cell: f"'{cell}'"),
    "a workbook": as_workbook([["Sales"], [], HEADER, *([*row.values()] for row in FLAT)]),
    "ARFF": ARFF + text(ROWS, ", ", cell=lambda cell: f"'{cell}'" if " " in cell else cell),
    "sparse ARFF": ARFF
    + "".join(
        "{" + ",".join(f"{at} '{c}'" for at, c in enumerate(row) if c not in ("Oslo", "no")) + "}\n"
        for row in ROWS
    ),
    "a JSON array": json.dumps(FLAT),
    "a JSON array over many lines": json.dumps(SAMPLES, indent=2),
    "JSON samples": "\n".join(map(json.dumps, SAMPLES)),
    "JSON numbers as text": "\n".join(json.dumps(dict(zip(HEADER, r, strict=True))) for r in ROWS),
    "Parquet": as_parquet(pa.Table.from_pylist(FLAT)),
    "gzipped Parquet": gzip.compress(as_parquet(pa.Table.from_pylist(FLAT))),
    "Parquet with an index": pd.DataFrame(FLAT, index=[at * at for at in range(30)]).to_parquet(),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_the_same_table_in_another_form_gives_the_same_samples(read, form):
    assert (read(SAME_TABLE[form]), read.bad) == (SAMPLES, [])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_has_to_be_named(read, encoding):
    content = text().encode(encoding)
    with pytest.raises(InputError, match=r"line [12] is not utf-8 text.*--encoding"):
        read(content)
    assert read(content, encoding=encoding) == SAMPLES


@pytest.mark.parametrize("gap", ["", "?", "NA", "n/a", "NaN", "null", "#N/A", " ? "])
def test_a_gap_in_a_number_column_is_an_absent_value(read, gap):
    samples = read(f"a,b,y\n{gap},1,0\n2,{gap},1\n3,4,0\n")
    assert [s["x"] for s in samples] == [{"a": None, "b": 1}, {"a": 2, "b": None}, {"a": 3, "b": 4}]


def test_na_is_a_category_like_any_other(read):
    assert read("country,y\nNA,0\nNO,1\nNO,1\n")[0]["x"] == {"country": "NA"}


@pytest.mark.parametrize(("separator", "late"), [(",", "2.5"), (";", "2,5"), ("\t", "2,5")])
def test_integers_may_turn_to_decimals_late(read, monkeypatch, separator, late):
    monkeypatch.setattr(source, "BLOCK_BYTES", 4096)
    rows = [["a", "y"], *([at, at % 2] for at in range(5000)), [late, 1], [7, 0]]
    samples = read(text(rows, separator))
    assert [sample["x"]["a"] for sample in samples] == [*range(5000), 2.5, 7]
    assert read.columnar[0]


def test_a_column_that_starts_empty_takes_the_kind_of_its_first_value(read):
    samples = read("a,b,c,y\n" + "1,,,1\n" * 1500 + "1,2.5,red,1\n")
    assert samples[-1]["x"] == {"a": 1, "b": 2.5, "c": "red"}


@pytest.mark.parametrize(
    ("cell", "value"),
    [("(12.5)", -12.5), ("12.5-", -12.5), ("\u22123", -3), ("50%", 0.5), ("1 200", 1200),
     ("+.5", 0.5), ("1E-2", 0.01), ("TRUE", 1), ("\uff11\uff12", 12), ("-$4", -4)],
)  # fmt: skip
def test_numbers_as_people_write_them(read, cell, value):
    assert read(f"a,y\n1.5,0\n{cell},1\n")[1]["x"] == {"a": value}


def test_a_number_that_could_be_two_is_not_guessed(read):
    content = "a;y\n1.234;0\n5;1\n"
    read(content)
    assert read.bad[0].line == 2
    assert "may be 1.234 or 1234; give --decimal" in read.bad[0].reason
    assert read(content, decimal="comma")[0]["x"] == {"a": 1234}
    assert read(content, decimal="point")[0]["x"] == {"a": 1.234}


def test_labels_keep_their_type_and_the_models_spelling(read):
    cells = ["+1", "1.0", "-1", "TRUE", "False", "007", "Spam", "-"]
    content = "a,y\n" + "".join(f"1,{cell}\n" for cell in cells)
    labels = [sample["y"] for sample in read(content, Purpose(labels=["spam"]))]
    assert json.dumps(labels) == '[1, 1, -1, true, false, "007", "spam", "-"]'


def test_declared_labels_may_differ_in_case_alone(read):
    samples = read("n,y\n1,a\n2,A\n", Purpose(labels=["a", "A"]))
    assert [sample["y"] for sample in samples] == ["a", "A"]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("1,0", "the row has 2 cells, not 3"),
        ("1,2,3,0", "the row has 4 cells, not 3"),
        ('1,"2,5",0', "not a number in a file with a decimal point"),
        ('1,2,"0', "opened and not closed"),
        ("1,2,0.5", "a fraction and not a class"),
    ],
)
def test_a_bad_row_is_known_by_its_line(read, row, reason):
    read("Title\n\na,b,y\n" + "1.5,2.5,1\n" * 5 + f"\n{row}\n" + "3.5,4,0\n" * 2)
    assert [bad.line for bad in read.bad] == [10]
    assert reason in read.bad[0].reason
    assert read.lines == [4, 5, 6, 7, 8, 11, 12]


def test_a_title_as_wide_as_the_table_is_not_taken_for_the_header(read):
    titled = "Sales, north, March, final\n" + text()
    with pytest.raises(InputError, match=r"line 1 or line 2 could be the header.*--skip-lines 1"):
        read(titled)
    assert read(titled, skip_lines=1) == read(titled, label="bought") == SAMPLES
    assert read(titled, Purpose(fields={"age": "number"})) == SAMPLES
    assert read(text([HEADER, ["years", "kr", "name", "word"], *ROWS]), header=True) == SAMPLES
    assert read(SAME_TABLE["title over several cells"], header=True) == SAMPLES


@pytest.mark.parametrize("row", ["?,?,Oslo,YES", "NA,NA,Bergen,Yes", ",,Bergen,maybe"])
def test_a_first_row_with_gaps_is_not_taken_for_units(read, row):
    samples = read(text([HEADER, [row], *ROWS]))
    assert (samples[0]["x"]["age"], samples[1:]) == (None, SAMPLES)


def test_a_first_row_with_gaps_is_not_taken_for_a_title(read):
    samples = read("red,,\n" + "red,small,round\nblue,big,flat\n" * 5, Purpose(labelled=False))
    assert (samples[0]["x"], len(samples)) == ({"0": "red", "1": None, "2": None}, 11)


@pytest.mark.parametrize(
    ("rows", "remark"),
    [
        ("1.5,yes\n2,no\nabout 3,no\n", "has words among its numbers, such as 'about 3'"),
        ("1.5,yes\n-inf,no\n", "5 cells with an infinite number"),
        ("1,checked\n2,checked\n", "column 'y' holds only 'checked'"),
        ("New York,yes\nNEW\u00a0York,no\n", "which count as different categories"),
    ],
)
def test_a_doubtful_reading_gets_a_note(read, capsys, rows, remark):
    read("a,y\n" + rows * 5)
    assert remark in capsys.readouterr().err


def test_a_bad_cell_does_not_make_the_first_row_a_header(read):
    read("0.5,oops,2.5\n1.5,2.5,3.5\n4.5,5.5,6.5\n", Purpose(labelled=False))
    assert read.lines == [1, 2, 3]


@pytest.mark.parametrize("block_bytes", [7, 50, 1 << 20])
@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_quoted_cell_may_span_lines_and_blocks(read, monkeypatch, block_bytes, separator):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    rows = [["body", "y"], ["hi", "a"], *[['"one\n\n""two"", é"', "b"]] * 3, ["bye", "a"]]
    samples = read(text(rows, separator, end="\r\n"), label="y")
    assert [s["x"]["body"] for s in samples] == ["hi", *['one\n\n"two", é'] * 3, "bye"]
    assert read.lines == [2, 3, 6, 9, 12]


def test_a_cell_of_two_lines_may_have_as_many_tabs_on_each(read):
    samples = read('n\tbody\ty\n1\thi\ta\n2\t"Hello\nbye"\tb\n3\tho\ta\n')
    assert [it["x"]["body"] for it in samples] == ["hi", "Hello\nbye", "ho"]


@pytest.mark.parametrize(("separator", "bad"), [("\t", 50), (",", 22)])
def test_two_stray_quotes_swallow_no_rows(read, separator, bad):
    rows = [["ab"[at % 2], f"pipe number {at}"] for at in range(100)]
    rows[20][1], rows[80][1] = '"Best pipe', 'pipe of 15"'
    rows[48] += ["more"] * (separator == "\t")
    assert len(read(text([["y", "item"], *rows], separator), label="y")) == 99
    assert [it.line for it in read.bad] == [bad]


def test_ip_addresses_and_debits(read):
    samples = read(
        "ip,sum,y\n" + "".join(f'192.168.1{at}.200,"$(1,2{at}.50)",1\n' for at in (10, 11))
    )
    assert samples[0]["x"] == {"ip": "192.168.110.200", "sum": -1210.5}


def test_in_tab_separated_text_a_quote_may_be_just_a_quote(read):
    texts = [
        '"Hello, she said to me',
        "lunch at noon, or later?",
        'and that was that"',
        '"Hi" he said',
    ]
    samples = read("".join(f"ham\t{body}\n" for body in texts), label="0")
    assert samples == [{"x": {"0": body}, "y": "ham"} for body in texts]


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("0.5 1.5\t1\n2.5 3.5\t-1\n", {"0": 0.5, "1": 1.5}),
        ("0,5 1,5 1\n2,5 3,5 -1\n", {"0": 0.5, "1": 1.5}),
        ("0,5;red;a\n1,5;blue;a\n", {"0": 0.5, "1": "red"}),
        ("1,2,a;b,yes\n3,4,c;d,yes\n", {"0": 1, "1": 2, "2": "a;b"}),
        ("39, State-gov, <=50K\n50, Private, >50K\n", {"0": 39, "1": "State-gov"}),
        ("red,item 1,a\nblue,item 2,a\n", {"0": "red", "1": "item 1"}),
        ("?,2,a\n1,3,b\n", {"0": None, "1": 2}),
        ("0,1,2\n5,6,0\n7,8,1\n", {"0": 5, "1": 6}),
        ("color,y\nred,a\nblue,b\n", {"color": "red"}),
        ("2019,2020,y\n5,6,0\n7,8,1\n", {"2019": 5, "2020": 6}),
        ("1,2,a\n3,4,b\n" * 9, {"0": 1, "1": 2}),
        ("v\tn\ty\n" + "[1, 2]\t3\t0\n" * 40, {"v": "[1, 2]", "n": 3}),
        ("1,2,0\n", {"0": 1, "1": 2}),
        ("n,at,y\n0,3/13/2026 19:05,1\n", {"n": 0, "at": "3/13/2026 19:05"}),
        ('body;y\n"a b,\nc d,\ne f,\ng h,\ni";1\n', {"body": "a b,\nc d,\ne f,\ng h,\ni"}),
    ],
)
def test_the_separator_and_the_header_are_worked_out(read, content, first):
    assert read(content)[0]["x"] == first


def test_flags_overrule(read):
    content = "note\nzip:y:id:body\n1234:a:7:hi\n"
    flags = {"category": ["ZIP"], "ignore": ["2"], "text": ["-1"], "label": "y"}
    samples = read(content, separator=":", skip_lines=1, **flags)
    assert (samples, read.lines) == ([{"x": {"zip": "1234", "body": "hi"}, "y": "a"}], [3])
    assert read.table.declarations() == {"zip": "category", "body": "text"}
    assert len(read("1,2,a\n3,4,a\n", header=True)) == 1
    assert len(read("red,a\nblue,b\n", header=False)) == 2


def test_a_model_is_told_no_kind_that_no_flag_gives(read):
    read(
        "n,body,y\n" + "".join(f"{n or 'soon'},see you at {n},{n % 2}\n" for n in range(30)),
        header=True,
    )
    assert [column.kind for column in read.table.fields] == ["number", "text"]
    assert read.table.declarations() == {}
    read("__label__1 hi, you\n__label__2 bye\n", text=["text"])
    assert read.table.declarations() == {"text": "text"}


def test_a_models_fields_decide_kinds_and_spellings(read):
    samples = read("ZIP,y\n1234,a\n", Purpose(fields={"zip": "category"}))
    assert samples[0]["x"] == {"zip": "1234"}


def test_what_was_understood_is_said(read, capsys):
    read("Sales\n" + text().replace("Oslo", "OSLO", 1).replace("yes", "Yes", 1))
    assert capsys.readouterr().err.partition(": ")[2].splitlines() == [
        "comma-separated, with a header",
        "  label     column 'bought'",
        "  number    2 columns: age, income",
        "  category  1 column: city",
        "note: passed over as a title or units: line 1",
        "note: the label 'Yes' was read as 'yes'",
        "note: column 'city' has 'OSLO' and 'Oslo', which count as different categories",
    ]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "it has no rows"),
        ("a,b,y\n", {}, "a header and no row"),
        ("a,a,y\n1,2,0\n", {}, "two columns are named 'a'"),
        ("a,b,c\n" + "r,1,2,0\n" * 3, {}, "line 1 has 3 cells and the rows below it have 4"),
        ("a,y\n3,5,0\n1,2,1\n2,7,0\n", {}, "line 1 has 2 cells and the rows below it have 3"),
        ("2019,2020,sold\n" + "1,2,no\n3,4,yes\n" * 9, {}, "--header or --no-header"),
        ("1:2:0\n3:4:1\n", {"header": False}, "give --separator"),
        (text(), {"label": "sold"}, "--label 'sold' is not a column.*'age', 'income'"),
        (text(), {"label": "9"}, "a position from 0 to 3"),
        (text(), {"text": ["bought"]}, "is the label and --text"),
        (text(), {"text": ["city"], "ignore": ["city"]}, "as --text and as --ignore"),
        (text(), {"separator": "::"}, "give one character"),
        (text(), {"encoding": "hex"}, "not a known encoding"),
        (text().encode("utf-16-le").replace(b"\xe3", b"a"), {}, "it is not text"),
        (gzip.compress(text().encode())[:-30], {}, "damaged or cut short"),
        (SAME_TABLE["Parquet"][:-30], {}, "damaged or cut short"),
        (b"PK\x03\x04 and so on", {}, "no workbook that can be read"),
        (json.dumps(FLAT)[:-30], {}, "record 30 is not JSON"),
        ("at,y\n1/2/2026,0\n3/2/2026,1\n", {}, "'1/2/2026' in column 'at' may start with the day"),
        (json.dumps(FLAT[0], indent=2), {}, "line 1: it is not one whole JSON object"),
        ('{"a":1,"y":0}\n{"y":0,"a":1}\n', {}, "name the label with --label"),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_json_lines_carry_weights_late_labels_and_new_keys(read):
    lines = ['{"x":[1,2],"y":0,"w":2}', "{oops", '{"id":"a","y":false}', '{"x":[1],"z":1}']
    assert read("\n".join(lines)) == [{"x": [1, 2], "y": 0, "w": 2}, {"id": "a", "y": False}]
    assert [bad.line for bad in read.bad] == [2, 4]
    samples = read('{"x":NaN,"y":1}\n{"x":2,"y":0}\n{"x":3,"y":1,"tags":["new"]}')
    assert [s["x"] for s in samples] == [{"x": None}, {"x": 2}, {"x": 3, "tags": ["new"]}]


def test_parquet_types_become_json_types(read):
    day, price = datetime.date(2024, 3, 1), decimal.Decimal("1.50")
    samples = read(
        as_parquet(pa.table({"day": [day] * 2, "price": [price] * 2, "y": [True, None]}))
    )
    assert samples == [{"x": {"day": "2024-03-01", "price": 1.5}, "y": True}]
    assert (read.table.unit, read.unlabelled) == ("row", 1)


def test_numeric_parquet_stays_in_columns(read):
    columns = {"photo": [b"\xff"] * 2, "a": [1, None], "b": [0.5, 2.5], "y": [1.0, 0.0]}
    samples = read(as_parquet(pa.table(columns)), ignore=["photo"])
    assert samples == [{"x": {"a": 1, "b": 0.5}, "y": 1}, {"x": {"a": None, "b": 2.5}, "y": 0}]
    assert read.columnar == [True]


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_reading_by_columns_equals_reading_by_rows(read, monkeypatch, separator):
    odd = ["", "?", "NA", " 1", "1 ", '"2"', "1e3", "+1", ".5", "1.", "1,5", "0x1", "nan", "y", '"']
    odd += ["1_0", "Yes", "1.234", "1 2", '"a\nb"', "\n", separator, "1d2", "-", "b"]
    odd += ["007", "inf", "12345678901234567890", "\n" + separator * 2 + "\n"]
    pick = random.Random(4)
    rows = [[pick.randint(-9, 9) / 4, pick.randint(0, 9), pick.choice("ab")] for _ in range(3000)]
    for row in pick.sample(rows[50:], 200):
        row[pick.randrange(3)] = pick.choice(odd)
    content = text([["a", "b", "y"], *rows], separator)
    monkeypatch.setattr(source, "BLOCK_BYTES", 60)
    fast = read(content), read.lines, read.bad, read.unlabelled
    assert any(read.columnar)
    monkeypatch.setattr(Delimited, "_read_block", lambda *_: None)
    assert fast == (read(content), read.lines, read.bad, read.unlabelled)


@pytest.mark.parametrize("separator", [",", "|", "\t"])
def test_quotes_in_text_are_read_alike_by_columns(read, monkeypatch, separator):
    start = text(
        [["body", "y"], *[['"say ""hi"" to a 5"" pipe"', it] for it in "ab" * 20]], separator
    )
    assert read(start)[0]["x"] == {"body": 'say "hi" to a 5" pipe'}
    assert read.columnar == [True]
    pick, pieces = random.Random(5), ['"', '"', '""', " ", "é", "a", separator, "\n"]
    cells = ("".join(pick.choices(pieces, k=pick.randrange(5))) for _ in range(1500))
    rows = [[pick.choice([it, f'"{it}"']), pick.choice(["a", '"b"'])] for it in cells]
    monkeypatch.setattr(source, "BLOCK_BYTES", 20)
    content, options = start + text(rows, separator), {"separator": separator, "label": "y"}
    fast = read(content, **options), read.lines, read.bad, read.unlabelled
    assert sum(read.columnar) > 50
    monkeypatch.setattr(Delimited, "_read_block", lambda *_: None)
    assert fast == (read(content, **options), read.lines, read.bad, read.unlabelled)


def test_codes_and_words_among_numbers_are_left_for_the_model(read):
    cells = ["01234", "9007199254740993", "tall"]
    samples = read("a,y\n" + "7,0\n8,1\n" * 600 + "".join(f"{cell},1\n" for cell in cells))
    assert [sample["x"]["a"] for sample in samples[-4:]] == [8, *cells]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["3/1/2026 1:34", "3/13/2026 19:05"], "2026-03-01T01:34"),
        (["3/1/26 12:10 AM", *["2/2/26 1:00 PM"] * 6000, "13/1/26 1:00 PM"], "2026-01-03T00:10"),
        (["01.03.2026", "13.03.2026"], "2026-03-01"),
        (["Mar 1, 2026", "2 April 2026"], "Mar 1, 2026"),
    ],
)
def test_the_column_settles_day_and_month(read, cells, first):
    samples = read("at;y\n" + "".join(f"{cell};1\n" for cell in cells))
    assert (samples[0]["x"], len(samples)) == ({"at": first}, len(cells))


def test_a_date_against_the_order_is_a_bad_row(read):
    assert read("at,y\n1/2/2026,0\n2/13/2026,1\n", dates="day-first")[0]["x"]["at"] == "2026-02-01"
    assert "is not day-first" in read.bad[0].reason


def test_a_cell_may_have_more_lines_than_the_head(read):
    body = "dear sir, or madam\n" * 1500 + "bye"
    samples = read(f'body,y\n"{body}",1\n' + '"hi, you",0\n' * 3)
    assert ([sample["x"]["body"] for sample in samples], read.bad) == ([body, *["hi, you"] * 3], [])


def test_single_quotes_are_told_from_apostrophes(read):
    assert read("a,y\n'red, big',1\n'it''s',0\n")[1]["x"] == {"a": "it's"}
    assert read("a,y\n'90s,1\nrock,0\n'n',1\n")[0]["x"] == {"a": "'90s"}


@pytest.mark.parametrize(
    ("content", "x"),
    [
        ("1,2 3:0.5 7:1\n2 3:1\n1 4:2\n", {"3": 0.5, "7": 1}),
        ("__label__1 __label__2 hi, you\n__label__2 a\n__label__1 b\nc\n", {"text": "hi, you"}),
    ],
)
def test_of_several_labels_on_a_line_the_first_is_taken(read, capsys, content, x):
    samples = read(content)
    assert (samples[0]["x"], [sample["y"] for sample in samples]) == (x, [1, 2, 1])
    assert "1 row with several labels" in capsys.readouterr().err


def test_a_flag_may_name_a_value_inside_an_object(read):
    records = [{"body": "hi", "meta": {"urgent": at == 1, "id": at, "n": 2}} for at in range(2)]
    for content in json.dumps(records), as_parquet(pa.Table.from_pylist(records)):
        samples = read(content, label="meta.urgent", ignore=["meta.id"])
        assert samples == [{"x": {"body": "hi", "meta": {"n": 2}}, "y": y} for y in (False, True)]


def test_a_sheet_keeps_its_times_and_may_be_named(read):
    when, wait = datetime.datetime(2026, 3, 1, 9, 30), datetime.timedelta(minutes=90)
    book = as_workbook([["a", "y"], [1, 0]], [["at", "wait", "y"], [when, wait, True]])
    assert read(book) == [{"x": {"a": 1}, "y": 0}]
    assert read(book, sheet="Sheet2") == [{"x": {"at": str(when), "wait": 5400}, "y": True}]


def test_parts_of_parquet_come_in_order_with_all_their_columns(read, tmp_path):
    parts = {
        "day=2/part-2.parquet": {"a": [1], "y": [0]},
        "day=2/part-10.parquet": {"a": [2.5], "y": [1], "wait": [datetime.timedelta(minutes=1)]},
        "day=10/part-0.parquet": {"y": [0], "a": ["3"]},
    }
    for name, columns in parts.items():
        (path := tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        parquet.write_table(pa.table(columns), path)
    (tmp_path / "data" / "_SUCCESS").touch()
    assert read(None) == [
        {"x": {"day": day, "a": a, "wait": wait}, "y": y}
        for day, a, wait, y in [(2, 1, None, 0), (2, 2.5, 60, 1), (10, 3, None, 0)]
    ]


def test_a_time_of_day_is_no_libsvm_pair_and_the_labels_name_finds_the_header(read):
    samples = read("Values,Details\nnight,at\n" + "0,3/13/2026 19:05\n" * 9, label="night")
    assert samples == [{"x": {"at": "3/13/2026 19:05"}, "y": 0}] * 9


def test_a_parquet_map_is_an_object(read):
    kind = pa.map_(pa.string(), pa.int64())
    maps = [{"a": 1, "won": 0}, {"won": 1, "b": 2}]
    columns = {"m": pa.array(maps, kind), "all": pa.array([[m] for m in maps], pa.list_(kind))}
    assert read(as_parquet(pa.table(columns)), label="m.won") == [
        {"x": {"m": {"a": 1}, "all": [maps[0]]}, "y": 0},
        {"x": {"m": {"b": 2}, "all": [maps[1]]}, "y": 1},
    ]


@pytest.mark.parametrize(
    ("marker", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "Delta Lake"),
        ("metadata/00001-5f1c.metadata.json", "Iceberg"),
        ("metadata/v2.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("snapshot/snapshot-1", "Paimon"),
        ("ducklake-0197-delete.parquet", "DuckLake"),
        ("delta_0000002_0000002_0000/000000_0", "Hive"),
        ("_spark_metadata/0", "Spark"),
    ],
)
@pytest.mark.parametrize("root", ["data", "data/sales", "."], ids=["it", "below", "above"])
def test_a_table_whose_parts_are_not_all_live_is_refused(read, tmp_path, marker, kind, root):
    (part := tmp_path / "data/sales/day=1/part-0.parquet").parent.mkdir(parents=True)
    parquet.write_table(pa.Table.from_pylist(FLAT), part)
    assert len(read(None)) == len(FLAT)
    (tmp_path / root / marker).parent.mkdir(exist_ok=True)
    (tmp_path / root / marker).touch()
    with pytest.raises(InputError, match=f"{kind} .*deleted.*export its current rows"):
        read(None)


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    "write", [as_lines, json.dumps, lambda rows: as_parquet(pa.Table.from_pylist(rows))]
)
@pytest.mark.parametrize("label", [None, "after.bought"])
def test_a_file_of_debeziums_changes_gives_their_new_rows(read, write, label):
    deletes = [change("d", before=FLAT[0])] * 1100
    updates = [change("u", row, before=row) for row in FLAT]
    assert read(write(deletes + updates), label=label) == SAMPLES
    assert (read.unlabelled, read.bad) == (1100, [])


def test_the_other_forms_of_a_change(read):
    price = {
        "field": "a",
        "name": "org.apache.kafka.connect.data.Decimal",
        "parameters": {"scale": "2"},
    }
    varying = {"field": "a", "name": "io.debezium.data.VariableScaleDecimal"}
    records = [
        with_schema(change("c", {"a": "+x4=", "y": 1}), [price]),
        with_schema(change("c", {"a": {"scale": 1, "value": "gw=="}, "y": 1}), [varying]),
        change("c", json.dumps({"a": -12.5, "y": 1})),
        with_schema({"a": -12.5, "y": 1}),
        {"a": -12.5, "y": 1, "__op": "u", "__source_lsn": 5, "__deleted": "false"},
        {"a": 3, "y": 0, "__deleted": "true"},
        {"schema": None, "payload": None},
        change("u"),
        with_schema(change("c", {"a": "?", "y": 1}), [price]),
        change("u", {"a": "__debezium_unavailable_value", "y": 1}),
        {"op": "u", "before": 1, "after": 2, "y": 1},
    ]
    xs = [sample["x"] for sample in read(as_lines(records), label="y")]
    assert xs == [{"a": -12.5}] * 5 + [{"a": None}, {"op": "u", "before": 1, "after": 2}]
    assert (read.unlabelled, [bad.line for bad in read.bad]) == (2, [8, 9])


@pytest.mark.parametrize("write", [as_lines, lambda rows: as_parquet(pa.Table.from_pylist(rows))])
def test_a_path_is_a_column_though_the_first_rows_lack_its_object(read, write):
    records = [{"a": 1, "meta": None}] * 1100 + [{"a": 2, "meta": {"id": 7, "won": 1}}]
    samples = read(write(records), label="meta.won", ignore=["META.id"])
    assert samples == [{"x": {"a": 2, "meta": {}}, "y": 1}]
    with pytest.raises(InputError, match=r"'meta\.wno' is not a column"):
        read(write(records[::-1]), label="meta.wno")


@pytest.mark.parametrize("block_bytes", [30, 1 << 20])
def test_quotes_after_backslashes(read, monkeypatch, block_bytes):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    cells = {
        r'"said \"no\", then left"': 'said "no", then left',
        r'"a 24\" screen"': 'a 24" screen',
        r'"24\""': '24"',
        r'"5\", or so"': '5", or so',
        '"two\nlines of \\"C:\\\\\\""': 'two\nlines of "C:\\"',
        '"C:\\dir\\"': "C:\\dir\\",
        r'"a \""b\"" c"': r"a \"b\" c",
        r"5\" pipe": r"5\" pipe",
    }
    samples = read("note,y\n" + "".join(f"{cell},1\n" for cell in cells))
    assert ([sample["x"]["note"] for sample in samples], read.bad) == ([*cells.values()], [])


@pytest.mark.parametrize("extra", [1, 2])
def test_a_surveys_further_headers_are_passed_over(read, extra):
    rows = [[["No", "Yes"][n % 2], ["North", "South"][n % 3 > 0], "ab"[n % 2]] for n in range(40)]
    headers = [["Do you cycle?", "Where do you live, roughly", "y"], ["Response"] * 3, [*"PQR"]]
    twin = read(text([headers[0], *rows], ";"))
    assert (read(text([*headers[: 1 + extra], *rows], ";")), len(twin)) == (twin, 40)


def test_names_and_classes_such_as_3m_are_no_numbers(read):
    samples = read("1M,3M,y\n" + "1.5,2K,4K\n2.5,3K,8K\n" * 9)
    assert samples[0] == {"x": {"1M": 1.5, "3M": "2K"}, "y": "4K"}
