"""The twelve as-of aggregates in polars. Usage: history_polars.py EVENTS RESULT"""

import sys

import polars as pl

events, result = sys.argv[1:]
cents, customer, row = pl.col("cents"), pl.col("customer_id"), pl.int_range(pl.len())
new_customer = customer.ne_missing(customer.shift())
new_instant = new_customer | pl.col("happened_at").ne_missing(pl.col("happened_at").shift())
first_of_instant, first_of_customer = (pl.when(new).then(row).forward_fill() for new in (new_instant, new_customer))
frames = {"month": ("happened_at", "30d"), "five": ("instant", "5i")}
rolling = {}
for frame, (by, size) in frames.items():
    rolling[f"count_{frame}"] = pl.col("one").rolling_sum_by(by, size, closed="left").over(customer).fill_null(0)
    rolling[f"sum_{frame}"] = cents.rolling_sum_by(by, size, closed="left").over(customer)
    rolling[f"max_{frame}"] = cents.rolling_max_by(by, size, closed="left").over(customer)
spans = ("all", *frames)

(
    pl.scan_parquet(events)
    .sort("customer_id", "happened_at")
    .with_columns(first=first_of_instant, instant=new_instant.cum_sum().cast(pl.Int64), one=pl.lit(1))
    .select(
        "event_id",
        "customer_id",
        count_all=pl.col("first") - first_of_customer,
        sum_all=cents.cum_sum().shift().over(customer).gather("first"),
        max_all=cents.cum_max().shift().over(customer).gather("first"),
        **rolling,
    )
    .with_columns(pl.when(pl.col(f"count_{span}") > 0).then(f"sum_{span}") for span in spans)
    .with_columns((pl.col(f"sum_{span}") / pl.col(f"count_{span}")).alias(f"mean_{span}") for span in spans)
    .collect(engine="in-memory")
    .write_parquet(result, compression="snappy")
)
