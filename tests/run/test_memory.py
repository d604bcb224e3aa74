"""The budget holds for the whole process, as seen from outside."""

import re

import numpy as np
import pytest

from bench.measuring import ENGINE, measure
from engine import BudgetError
from tests.support import SHOP_SQL, open_task, write_data, write_shop, write_task

BUDGET = 400 * 10**6
# DuckDB's own limit does not see these aggregates' memory.
HUNGRY = "select who, mode(amount) as usual, approx_quantile(amount, 0.5) as middle from events group by who"


def build(folder, header):
    write_task(
        folder,
        sources="create table events (who bigint, amount bigint)",
        usual=header + HUNGRY,
        submission="-- key: n\nselect count(*) as n, sum(usual) as total from usual",
    )
    write_data(folder, events={"who": np.arange(120_000) // 2, "amount": np.arange(120_000) // 2})
    command = [*ENGINE, "build", "--task", "shop", "--memory", BUDGET, "--threads", 1]
    return measure(command, folder, check=False)


def test_a_query_that_ignores_duckdbs_limit_is_sliced_until_it_fits(tmp_path):
    run = build(tmp_path, "-- partition by: who\n")
    assert run.status == 0, run.errors
    assert run.peak < BUDGET
    assert (tmp_path / "build/shop/submission.csv").read_text() == f"n,total\n60000,{sum(range(60_000))}\n"


def test_a_query_that_cannot_fit_stops_with_its_name_and_a_mend(tmp_path):
    run = build(tmp_path, "")
    assert run.status == 1
    assert run.peak < BUDGET
    assert re.search(r"usual.sql does not fit in --memory 400MB.*--memory \d.*partition by", run.errors)


def test_a_model_is_sized_before_it_starts_and_the_named_budget_does(tmp_path):
    many = SHOP_SQL["training_rows"].replace(
        "select *", "select * exclude (range) replace (customer_id * 6000 + range as customer_id)"
    )
    write_shop(tmp_path, training_rows=many + ", range(6000)")
    options = {"parameters": {"models.buyer.settings.num_iterations": 1}}
    with pytest.raises(BudgetError, match=r"model buyer, with 1,800,000 rows of 3 features.*max_rows") as refusal:
        open_task(tmp_path, memory="400MB", **options).build()
    enough = re.search(r"Run with --memory (\w+)", str(refusal.value))[1]
    assert "buyer" in open_task(tmp_path, memory=enough, **options).build().built


def test_long_texts_are_written_in_row_groups_that_fit(tmp_path):
    write_task(
        tmp_path,
        sources="create table unused (id bigint)",
        pages="select range as id, repeat(md5(range::varchar), 100) as page from range(100000)",
        submission="-- key: n\nselect count(*) as n, sum(length(page)) as letters from pages",
    )
    run = measure([*ENGINE, "build", "--task", "shop", "--memory", BUDGET], tmp_path)
    assert run.peak < BUDGET
    assert (tmp_path / "build/shop/submission.csv").read_text() == "n,letters\n100000,320000000\n"
