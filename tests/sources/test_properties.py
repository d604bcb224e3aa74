import csv
import io
from datetime import datetime
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import DataError
from engine.sources import describe

COLUMNS = {"id": "BIGINT", "name": "VARCHAR", "price": "DOUBLE", "at": "TIMESTAMP"}
ROWS = st.lists(
    st.tuples(
        st.integers(-(2**63), 2**63 - 1),
        st.none() | st.text('aя,;"\n\t |\\', max_size=6).map(lambda text: f"<{text}>"),
        st.none() | st.floats(allow_nan=False, allow_infinity=False),
        st.none() | st.datetimes(datetime(1000, 1, 1)),
    ),
    min_size=1,
    max_size=5,
)
PIECES = [b",", b";", b'"', b"\n", b"\r", b" ", b"\0", b"\xff", b"\xd0", b"1", b".", b"-", b"e", b"NA", b"2024-01-31"]
NOISE = st.lists(st.sampled_from(PIECES), max_size=12).map(b"".join)


@settings(max_examples=40)
@given(ROWS, st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]), st.sampled_from([[], [[]], [[" "]]]))
def test_what_python_writes_is_read_back(load, rows, delimiter, line_end, blanks):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=line_end).writerows([COLUMNS, *blanks, *rows])
    assert load(text.getvalue(), COLUMNS, decimal_mark="point") == rows


@settings(max_examples=60)
@given(NOISE, st.integers(0, 50), st.integers(0, 5))
def test_a_mangled_file_ends_in_rows_or_an_error_that_names_it(load, noise, start, length):
    clean = b"id,name,price,at\n1,a,2.5,2024-01-31\n2,b,3,2024-02-01\n"
    try:
        outcome = load(clean[:start] + noise + clean[start + length :], COLUMNS)
    except DataError as error:
        outcome = str(error)
    assert outcome.startswith("data/t.csv") if isinstance(outcome, str) else outcome


@settings(max_examples=40)
@given(st.lists(NOISE, min_size=2, max_size=2))
def test_a_file_converts_as_it_was_described(database, load, tmp_path, noises):
    path = tmp_path / "data" / "t.csv"
    values = [noise.decode(errors="ignore").replace('"', '""') for noise in noises]
    path.write_bytes(('key,x\n1,"{}"\n2,"{}"\n'.format(*values)).encode())
    types = {column.name: column.type for column in describe(database, [path]).columns}
    assert [row[0] for row in load(None, types)] == [1, 2]


@settings(max_examples=30)
@given(st.from_regex(r"-?[0-9]{1,4}(\.[0-9]{0,4})?(e-?[0-4])?", fullmatch=True))
def test_a_decimal_is_exact_or_refused(load, text):
    try:
        outcome = load(f"x\n{text}\n", {"x": "DECIMAL(12,2)"})
    except DataError:
        outcome = None
    assert outcome == ([(Decimal(text),)] if Decimal(text) * 100 % 1 == 0 else None)
