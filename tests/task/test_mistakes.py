"""A mistake in a task fails before any work, with its file and line."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import EngineError, TaskError, UsageError
from engine.task.model import load_task
from tests.support import SHOP_SQL, SHOP_TOML, open_task, write_shop, write_task

SQL_MISTAKES = {
    "column": ("select\n  customer_id,\n  amont\nfrom orders", r"extra.sql, line 3: .*amont"),
    "table": ("select 1\nfrom ordrs", r'extra.sql, line 2: there is no table "ordrs". Did you mean "orders"'),
    "syntax": ("-- Ж\nselect 1\nfrom orders wher x y", r"extra.sql, line 3: syntax error"),
    "open quote": ("select 1,\n'a", r"extra.sql, line 2: unterminated"),
    "parameter": ("select\ngetvariable('flor')", r'line 2: there is no parameter "flor". Did you mean "floor"'),
    "fold outside a replay": ("select getvariable('fold')", r'no parameter "fold"'),
    "cycle": ("from extra", r"extra.sql, line 1: .* cycle: extra -> extra"),
    "two statements": ("select 1;\nselect 2", r"line 2: a step is one `select`"),
    "not a select": ("drop table orders", r"line 1: this must be one `select`"),
    "header typo": ("-- partiton by: a\nselect 1 as a", r'line 1: "partiton by" is not a header'),
    "key column": ("-- Purpose.\n-- key: b\nselect 1 as a", r'line 2: the query has no column "b"'),
    "repeated column": ("select 1 as a, 2 as a", r'2 columns are named "a"'),
    "file read": ("from read_csv('x.csv')", r"read_csv hides what is read"),
    "clock": ("select current_date", r"current_date differs on every run"),
    "another clock": ("select localtimestamp", r"localtimestamp differs on every run"),
    "header without a colon": ("-- key a\nselect 1 as a", r'line 1: write a colon after "key"'),
    "late header": ("select 1 as a\n-- key: a", r"line 2: a header counts only in the opening"),
    "random": ("select random()", r"random differs on every run"),
    "sample": ("from orders using sample 10", r"a sample differs on every run"),
    "validation's truth": ("from validation.truth", r"Only the metric reads"),
    "pivot": ("pivot orders on amount using count(*)", r"A pivot must list its values"),
}
TOML_MISTAKES = {
    "unknown key": ('train = "', 'trian = "', r'line 8: "trian" is not a known key. Did you mean "train"'),
    "unknown table": ('"scoring_rows"', '"scorin"', r'line 9: there is no table "scorin"'),
    "setting": ("num_leaves", "num_leafs", r'line 10: LightGBM has no parameter "num_leafs"'),
    "setting's type": ("num_leaves = 4", 'num_leaves = "4"', r"line 10: num_leaves is '4', but must be a whole"),
    "learner": ('"lightgbm"', '"forest"', r"line 7: .*must be lightgbm"),
    "type": ("folds = 2", 'folds = "2"', r"line 13: replays.validation.folds is '2'"),
    "syntax": ("floor = 0", "floor = ", r"line 4: Invalid value"),
    "variant's parameter": ("{ floor = 50 }", "{ flor = 50 }", r'line 23: there is no parameter "flor"'),
    "baseline": ('["constant"]', '["konstant"]', r'line 17: there is no variant "konstant"'),
    "label": ('train = "', 'label = "y"\ntrain = "', r'line 8: training_rows has no column "y"'),
}


@pytest.mark.parametrize("kind", SQL_MISTAKES)
def test_a_mistake_in_any_query_stops_the_build_before_it_starts(tmp_path, kind):
    text, message = SQL_MISTAKES[kind]
    write_shop(tmp_path, extra=text)
    with pytest.raises(TaskError, match=message):
        open_task(tmp_path).build()
    assert not list(tmp_path.glob("build/**/*.parquet"))


@pytest.mark.parametrize("kind", TOML_MISTAKES)
def test_a_mistake_in_the_toml_names_its_line(tmp_path, kind):
    right, wrong, message = TOML_MISTAKES[kind]
    write_shop(tmp_path, SHOP_TOML.replace(right, wrong))
    with pytest.raises(TaskError, match=f"shop.toml, {message}"):
        open_task(tmp_path).build()
    assert not list(tmp_path.glob("build/**/*.parquet"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parameters": {"flor": "1"}}, 'Did you mean "floor"'),
        ({"parameters": {"floor": "1.5"}}, "must be a whole number"),
        ({"parameters": {"models.buyer.sedes": "2"}}, 'Did you mean "seeds"'),
        ({"variant": "piky"}, 'Did you mean "picky"'),
        ({"memory": "lots"}, "not a size"),
        ({"memory": "50MB"}, "too little"),
        ({"demo": True}, "no demo data"),
    ],
)
def test_a_wrong_call_says_what_would_be_right(tmp_path, options, message):
    write_shop(tmp_path)
    with pytest.raises(UsageError, match=message):
        open_task(tmp_path, **options).build()


def test_a_common_table_expression_hides_a_table_only_where_it_is_visible(tmp_path):
    write_shop(
        tmp_path,
        own="with orders as (from orders), later as (from orders) from later",
        nested="select (with labels as (select 1) from labels) as one from (from labels)",
        counted="with recursive n as (select 1 as i union all select i + 1 from n where i < 3) from n",
    )
    steps = load_task("shop", tmp_path).steps
    assert [list(steps[name].tables) for name in ("own", "nested", "counted")] == [["orders"], ["labels"], []]


HEADER_WORDS = ["key", "partition by", "for each column", "combine", "fitted", "outcomes", "optional", "known at", "x"]
NOISE = st.text("ab_*.,:;\"'()[]{}=-#\\\n\r\t Ж\0", max_size=8)


@pytest.fixture(scope="module")
def fuzzed(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzed")


@settings(max_examples=80)
@given(st.lists(st.tuples(st.sampled_from(HEADER_WORDS), NOISE), max_size=3), st.sampled_from(["spend", "sources"]))
def test_any_header_gives_a_task_or_a_message(fuzzed, lines, file):
    header = "".join(f"-- {word}: {value}\n" for word, value in lines)
    write_task(fuzzed, SHOP_TOML, **SHOP_SQL | {file: header + SHOP_SQL[file].strip()})
    assert_loads_or_explains(fuzzed)


@settings(max_examples=150)
@given(st.integers(0, len(SHOP_TOML)), st.integers(0, 12), NOISE | st.sampled_from(["1", "[]", "{}", "true", "[[a]]"]))
def test_any_toml_gives_a_task_or_a_message(fuzzed, start, length, noise):
    write_task(fuzzed, SHOP_TOML[:start] + noise + SHOP_TOML[start + length :], **SHOP_SQL)
    assert_loads_or_explains(fuzzed)


def assert_loads_or_explains(folder):
    try:
        outcome = load_task("shop", folder).toml.file
    except EngineError as error:
        outcome = str(error)
    assert outcome.startswith(str(folder)), "a message opens with the file at fault"
