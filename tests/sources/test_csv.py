import gzip
from datetime import date, datetime, time
from decimal import Decimal

import pytest

from engine.errors import DataError

COLUMNS = {"id!": "BIGINT", "name": "VARCHAR", "price": "DOUBLE", "at": "TIMESTAMP"}
CLEAN = "id,name,price,at\n1,Война и мир,2.5,2024-01-31 18:30:00\n2,NA,,2024-02-01 00:00:00\n"
ROWS = [(1, "Война и мир", 2.5, datetime(2024, 1, 31, 18, 30)), (2, "NA", None, datetime(2024, 2, 1))]


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "windows-1251": CLEAN.encode("cp1251"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": 'Sales of 5" books,,,\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "blank columns": each_line(lambda line: line + ",,"),
    "index": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "reversed": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "header case": CLEAN.replace("id,name", " ID ,Name"),
    "header over two lines": each_line(lambda line: line + ',"a\nb"').replace('0,"a\nb"\n', "0,\r\n"),
    "spaces": CLEAN.replace(",", " , "),
    "quoted": each_line(lambda line: ",  ".join(f'"{field}"' for field in line.split(","))),
    "float ids": CLEAN.replace("\n1,", "\n1.0,"),
    "null mark": CLEAN.replace(",,", ",\\N,"),
    "nan": CLEAN.replace(",,", ",NaN,"),
    "split accent": CLEAN.replace("й", "и\u0306"),
    "day first": CLEAN.replace("2024-01-31", "31.01.2024").replace("2024-02-01", "01.02.2024"),
    "month first": CLEAN.replace("2024-01-31 18:30:00", "1/31/2024 6:30 PM").replace("2024-02-01", "2/1/2024"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(load, saved):
    assert load(SAVED[saved], COLUMNS) == ROWS


def test_gzip_is_read_and_a_cut_off_one_is_refused(load):
    packed = gzip.compress(CLEAN.encode())
    assert load(packed, COLUMNS, file="T.CSV.GZ") == ROWS
    with pytest.raises(DataError, match="cut off"):
        load(packed[:-6], COLUMNS, file="T.CSV.GZ")


@pytest.mark.parametrize(
    ("type_", "text", "value"),
    [
        ("BIGINT", "9007199254740993", 2**53 + 1),
        ("BIGINT", "9007199254740993.0", 2**53 + 1),
        ("BIGINT", "1e+05", 100_000),
        ("BIGINT", "1,234,567", 1_234_567),
        ("DOUBLE", "1.234,5", 1234.5),
        ("DOUBLE", "−1 234,5", -1234.5),
        ("DOUBLE", "1.234", 1.234),
        ("FLOAT", "0.5", 0.5),
        ("DECIMAL(9,2)", "12.500", Decimal("12.5")),
        ("DECIMAL(9,2)", "-5e-2", Decimal("-0.05")),
        ("VARCHAR", "007", "007"),
        ("VARCHAR", "£5", "£5"),
        ("VARCHAR", 'a ""b""\r\nc', 'a "b"\nc'),
        ("VARCHAR", " a\0b", "a\0b"),
        ("BOOLEAN", "1.0", True),
        ("TIME", "12:05 am", time(0, 5)),
        ("DATE", "Jan 5, 2024", date(2024, 1, 5)),
        ("DATE", "20240105", date(2024, 1, 5)),
        ("DATE", "03/03/2024", date(2024, 3, 3)),
        ("TIMESTAMP", "2024-01-01T01:00:00.25+03:00", datetime(2023, 12, 31, 22, 0, 0, 250_000)),
        ("TIMESTAMP", "Mon, 1 January 2024 01:00 -0530", datetime(2024, 1, 1, 6, 30)),
    ],
)
def test_a_value_is_read_exactly(load, type_, text, value):
    assert load(f'x\n"{text}"\n', {"x": type_}) == [(value,)]


@pytest.mark.parametrize(
    ("type_", "text"),
    [
        *(("BIGINT", text) for text in ("1.5", "15e-1", "0x10", "1.23457E+15", "9223372036854775808")),
        *(("DOUBLE", text) for text in ("inf", "1e400", "#DIV/0!", "1,2,3")),
        *(("DATE", text) for text in ("31/02/2025", "01-02-23", "2024-01-01 10:00:00", "45292")),
        *(("TIMESTAMP", text) for text in ("epoch", "2024-01-01 25:00", "2024-01-01 10:00:00.1234567")),
        ("DECIMAL(9,2)", "1.2345"),
        ("FLOAT", "16777217"),
        ("TIME", "10:00:00+03"),
        ("BOOLEAN", "2"),
    ],
)
def test_a_value_that_would_change_is_refused(load, type_, text):
    with pytest.raises(DataError) as error:
        load(f'x\n"{text}"\n', {"x": type_})
    assert f'data/t.csv, line 2: x is "{text}", which is not' in str(error.value)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1.5,b\n2.5,c", r'line 6: id is "1.5".*\n2 of 3 rows'),
        (",b", r"line 6: id has no value.*\n1 of 2 rows"),
        ("2,b\n1,c", r'line 4: id is "1", a key that is repeated.\n2 of 3 rows.*line 7'),
        ("-2,b", r'line 6: id is "-2", which breaks the check id > 0.\n1 of 2 rows'),
        ("2", "line 6: .* has 1 value, but the header has 2"),
        ("2,b,c\n3,d,e", r"line 6: .* has 3 values.*\n2 rows"),
        ('2,"b\n3,c', "line 6: a quote opens and is never closed"),
        ("2," + "b" * 2_000_001, "line 6: the row is over the limit"),
    ],
    ids=lambda text: text[:12],
)
def test_an_error_counts_lines_and_not_records(load, rows, message):
    text = f'Title\n\nid,name\n1,"two\nlines"\n{rows}'
    with pytest.raises(DataError, match=message):
        load(text, {"id!": "BIGINT", "name": "VARCHAR"}, keys=(("id",),), checks=("id > 0",))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,name\n,\n", "has no rows"),
        ("id,nmae\n1,a\n", 'line 1: there is no column "name". Did you mean "nmae"'),
        ("id,name,name\n1,a,b\n", "columns 2 and 3"),
        ("id,name" + ",x" * 5000, "limit is 5,000"),
        ("id,name\n1,«Мы» — роман №1\n".encode("cp1251"), "Save the file as UTF-8"),
        ("id,name\n1,José\n".encode("cp1252"), "Save the file as UTF-8"),
        ("id,name\n1,£12\n2,£ 7\n3,£90\n".encode("cp1252"), "Save the file as UTF-8"),
        ("id,name\n1,Война и мир\n2,Анна Каренина".encode()[:-1], "UTF-8"),
    ],
    ids=lambda text: str(text[:12]),
)
def test_a_file_that_cannot_be_read_says_why(load, content, message):
    with pytest.raises(DataError, match=message):
        load(content, {"id": "BIGINT", "name": "VARCHAR"})


@pytest.mark.parametrize(
    ("type_", "text", "option", "values"),
    [
        ("DATE", "01/02/2024", "date_order", {"day first": date(2024, 2, 1), "month first": date(2024, 1, 2)}),
        ("DOUBLE", "1,234", "decimal_mark", {"point": 1234, "comma": 1.234}),
        ("BIGINT", "1.000", "decimal_mark", {"point": 1, "comma": 1000}),
    ],
)
def test_what_reads_both_ways_is_refused_until_the_source_settles_it(load, type_, text, option, values):
    with pytest.raises(DataError, match=f"line 2: .*ambiguous.*\n.*-- {option.replace('_', ' ')}"):
        load(f"x;y\n{text};a\n", {"x": type_})
    for setting, value in values.items():
        assert load(None, {"x": type_}, **{option: setting}) == [(value,)]


def test_one_column_shows_the_decimal_mark_of_another(load):
    assert load("x;y\n1.234;0,5\n", {"x": "DOUBLE", "y": "DOUBLE"}) == [(1234, 0.5)]


def test_one_stray_comma_does_not_turn_a_column_into_thousands(load):
    with pytest.raises(DataError, match="ambiguous"):
        load('x,y\n217.586,0.5\n"218,3",0.5\n', {"x": "DOUBLE", "y": "DOUBLE"})


def test_russian_text_is_decoded_however_late_it_starts(load):
    text = "name\n" + "plain text of no language\n" * 10_000 + "«Мы» — роман Замятина\n"
    assert load(text.encode("cp1251"), {"name": "VARCHAR"})[-1] == ("«Мы» — роман Замятина",)


def test_a_row_is_kept_when_only_undeclared_columns_are_filled(load):
    assert load("x,y\n,a\n,\n1,b\n", {"x": "BIGINT"}) == [(None,), (1,)]


def test_nulls_do_not_clash_in_a_unique_column(load):
    assert len(load("x,y\n,a\n,b\n", {"x": "BIGINT", "y": "VARCHAR"}, keys=(("x",),))) == 2


def test_a_row_of_totals_is_not_data(load):
    columns = {"brand": "VARCHAR", "sold": "DOUBLE"}
    with pytest.raises(DataError, match='line 4: brand is "Total", and the row adds up'):
        load("brand,sold\nShell,1.5\nBP,2\nTotal,3.5\n", columns)
    assert len(load("brand,sold\nShell,1.5\nBP,2\nTotal,4\n", columns)) == 3


def test_names_stay_text(load):
    assert load('"it\'s ""x""; [é]",place\n1.0,2\n\n,\n', {'it\'s "x"; [é]': "BIGINT", "place": "BIGINT"}) == [(1, 2)]
