"""A two-stage RecTools model for nto: ALS, item neighbours and popularity, reranked by LightGBM.

Usage: nto_rectools.py DATA SUBMISSION incident_start=DATE incident_end=DATE
It needs rectools, lightgbm and scikit-learn, in an environment of their own.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from implicit import als, nearest_neighbours
from lightgbm import LGBMClassifier
from rectools import Columns, dataset, model_selection, models
from rectools.models import ranking
from threadpoolctl import threadpool_limits

CANDIDATES, LIST_LENGTH = 100, 20


def read_log(path: Path, window: pd.Interval) -> dataset.Dataset:
    """Each pair once, weighted by its nearness to the window."""
    log = pd.read_csv(path, usecols=["user_id", "edition_id", "event_ts"]).drop_duplicates(["user_id", "edition_id"])
    times = pd.to_datetime(log.event_ts)
    days = np.maximum(window.left - times, times - window.right).dt.total_seconds().clip(lower=0) / 86400
    weights = 0.4 + np.exp(days / -15)
    columns = {
        Columns.User: log.user_id,
        Columns.Item: log.edition_id,
        Columns.Weight: weights,
        Columns.Datetime: times,
    }
    return dataset.Dataset.construct(pd.DataFrame(columns))


def two_stages(window: pd.Interval) -> ranking.CandidateRankingModel:
    factors = als.AlternatingLeastSquares(192, regularization=20, alpha=10, iterations=10, random_state=0)
    first_stage = (
        models.ImplicitALSWrapperModel(factors),
        models.ImplicitItemKNNWrapperModel(nearest_neighbours.TFIDFRecommender(200)),
        models.PopularModel(begin_from=window.left.to_pydatetime()),
    )
    absent = {"scores_fillna_value": 0, "ranks_fillna_value": CANDIDATES + 1}
    return ranking.CandidateRankingModel(
        candidate_generators=[
            ranking.CandidateGenerator(model, CANDIDATES, keep_ranks=True, keep_scores=True, **absent)
            for model in first_stage
        ],
        splitter=model_selection.RandomSplitter(test_fold_frac=0.15, random_state=0),
        reranker=ranking.Reranker(LGBMClassifier(num_leaves=15, learning_rate=0.05, n_estimators=200, verbose=-1)),
        sampler=ranking.PerUserNegativeSampler(60, random_state=0),
    )


def main(data: str, submission: str, *assignments: str) -> None:
    window = pd.Interval(*sorted(pd.Timestamp(assignment.partition("=")[2]) for assignment in assignments))
    log, targets = read_log(Path(data, "interactions.csv"), window), pd.read_csv(Path(data, "targets.csv")).user_id
    warm = np.intersect1d(targets, log.user_id_map.external_ids)
    lists = two_stages(window).fit(log).recommend(warm, log, LIST_LENGTH, filter_viewed=True)
    if len(cold := np.setdiff1d(targets, warm)):
        lists = pd.concat([lists, models.PopularModel().fit(log).recommend(cold, log, LIST_LENGTH, False)])
    lists.to_csv(
        submission,
        columns=[Columns.User, Columns.Item, Columns.Rank],
        header=["user_id", "edition_id", "rank"],
        index=False,
    )


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        main(*sys.argv[1:])
