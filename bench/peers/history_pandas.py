"""The twelve as-of aggregates in pandas. Usage: history_pandas.py EVENTS RESULT"""

import sys

import pandas as pd

events = pd.read_parquet(sys.argv[1])
instants = events.groupby(["customer_id", "happened_at"]).cents.agg(["count", "sum", "max"]).reset_index()
instants["number"] = pd.to_datetime(instants.index, unit="s")  # so that five instants are five seconds
customers = instants.groupby("customer_id")
frames = {"all": ("happened_at", "36500D"), "month": ("happened_at", "30D"), "five": ("number", "5s")}
features = instants[["customer_id", "happened_at"]].copy()
for frame, (by, size) in frames.items():
    window = customers.rolling(size, on=by, closed="left")
    features[f"count_{frame}"] = window["count"].sum().fillna(0).to_numpy()
    features[f"sum_{frame}"] = window["sum"].sum().to_numpy()
    features[f"max_{frame}"] = window["max"].max().to_numpy()
    features[f"mean_{frame}"] = features[f"sum_{frame}"] / features[f"count_{frame}"]
events.merge(features).drop(columns=["happened_at", "cents"]).to_parquet(sys.argv[2])
