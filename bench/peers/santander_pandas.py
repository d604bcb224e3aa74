"""A LightGBM model for each variable, on its value and count, in pandas. Usage: santander_pandas.py DATA SUBMISSION"""

import sys
from pathlib import Path

import lightgbm as lgb
import pandas as pd

SETTINGS = {"objective": "binary", "num_leaves": 4, "learning_rate": 0.08, "min_child_weight": 15, "verbosity": -1}


def main(data: str, submission: str) -> None:
    train, test = (pd.read_csv(Path(data, f"{name}.csv"), index_col="ID_code") for name in ("train", "test"))
    real = test[~test.apply(lambda column: column.duplicated(keep=False)).all(axis=1)]
    total = pd.Series(0.0, test.index, name="target")
    for variable in test:
        seen = pd.concat([train[variable], real[variable]]).value_counts()
        known, unknown = (rows[[variable]].assign(times=rows[variable].map(seen)) for rows in (train, test))
        model = lgb.train(SETTINGS, lgb.Dataset(known, train.target), num_boost_round=60)
        total += model.predict(unknown, raw_score=True)
    total.to_csv(submission)


if __name__ == "__main__":
    main(*sys.argv[1:])
