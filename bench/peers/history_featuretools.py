"""Eight of the twelve aggregates in Featuretools, which has no window of the last five.

Usage: history_featuretools.py EVENTS RESULT
"""

import sys

import featuretools as ft
import pandas as pd

events = pd.read_parquet(sys.argv[1]).astype({"happened_at": "datetime64[ns]"})
tables = ft.EntitySet("shop")
tables.add_dataframe(events.copy(), "events", index="event_id", time_index="happened_at")
tables.normalize_dataframe("events", "customers", "customer_id", make_time_index=False)
tables.add_last_time_indexes()
cutoffs = events[["customer_id", "happened_at", "event_id"]].rename(columns={"happened_at": "time"})
names = {"COUNT(events)": "count", "SUM(events.cents)": "sum", "MEAN(events.cents)": "mean", "MAX(events.cents)": "max"}
frames = []
for frame, window in (("all", None), ("month", "30 days")):
    matrix, _ = ft.dfs(
        entityset=tables,
        target_dataframe_name="customers",
        cutoff_time=cutoffs,
        include_cutoff_time=False,
        training_window=window,
        agg_primitives=list(names.values()),
        trans_primitives=[],
    )
    features = matrix.set_index("event_id")[list(names)].rename(columns=names).astype(float)
    features["sum"] = features["sum"].where(features["count"] > 0)
    frames.append(features.add_suffix(f"_{frame}"))
pd.concat(frames, axis=1).reset_index().to_parquet(sys.argv[2])
