"""What the report draws: a curve of the validation, and each model's importances and drift."""

from dataclasses import dataclass

import numpy as np

from engine.database import Database
from engine.evaluate.validation import plan_trial, trial_judge, trial_metrics
from engine.learners.layout import Layout
from engine.learners.specs import Supervised
from engine.run.session import Session
from engine.run.tables import Table
from engine.sql import identifiers
from engine.task.graph import Graph, Node, ancestors

_DRIFT_CELLS = 2_000_000
_POINTS = 200


@dataclass(frozen=True)
class Curve:
    title: str
    x_label: str
    y_label: str
    points: list[tuple[float, float]]
    diagonal: bool


@dataclass(frozen=True)
class ModelInsight:
    name: str
    importances: dict[str, float]  # the largest first
    drift: dict[str, float]  # the population stability index from training to scoring rows, the largest first


def validation_curve(session: Session) -> Curve:
    trial = plan_trial(session, session.task, is_main=True)
    metric = trial_metrics(session, trial)[0]
    with session.workspace("the report") as workspace:
        database, judge = workspace.database, trial_judge(session, trial, workspace)
        if metric.ranks_lists:
            judge.rank_lists(metric)
            depth = min(int(metric.name.partition("@")[2]), _POINTS)
            points = database.rows(
                f"select depth, count(position) / (select count(*) from ideal) from range(1, {depth + 1}) as t (depth)"
                " left join hits on position <= depth group by depth order by depth"
            )
            return Curve("Gain by rank", "rank", "share of the relevant pairs found", points, diagonal=False)
        judge.join_rows(metric)
        if database.columns("from judged")["label"] == "VARCHAR":
            points = database.rows(
                "select row_number() over (order by count(*) desc, label), avg(is_right::double) from judged"
                f" group by label order by 1 limit {_POINTS}"
            )
            return Curve("Recall by class", "class, from the commonest", "recall", points, diagonal=False)
        if database.value("select bool_and(label in (0, 1)) and min(label) < max(label) from judged"):
            points = database.rows(f"""
                with levels as (select prediction, sum(label) as hits, sum(1 - label) as misses from judged group by 1),
                curve as (
                    select
                        sum(misses) over down / sum(misses) over () as x,
                        sum(hits) over down / sum(hits) over () as y
                    from levels window down as (order by prediction desc)
                )
                select max(x), max(y) from curve group by floor((x + y) * {_POINTS}) order by all
            """)
            return Curve("ROC", "false positive rate", "true positive rate", [(0, 0), *points], diagonal=True)
        points = database.rows(
            "select avg(prediction), avg(label) from (select *, ntile(20) over (order by prediction, unit) as band"
            " from judged) group by band order by band"
        )
        return Curve("Calibration", "mean prediction of each twentieth", "mean label", points, diagonal=True)


def model_insights(session: Session, graph: Graph, output: Node) -> list[ModelInsight]:
    scorings = {
        node.inputs["model"]: node
        for node in ancestors([output])
        if node.kind == "apply" and isinstance(node.model, Supervised) and "rows" in node.inputs and not node.scope
    }
    importances = {fit: graph.table(f"{fit.name}_importances") for fit in scorings}
    session.build(importances.values())
    insights = []
    with session.workspace("the report") as workspace:
        for fit, scoring in scorings.items():
            layout, database = Layout.load(session.tables[fit].files), workspace.database
            ranked = database.rows(f"from ({session.tables[importances[fit]].sql}) order by importance desc, feature")
            before, after = (
                _sample(database, layout, session.tables[node], node.key)
                for node in (fit.inputs["train"], scoring.inputs["rows"])
            )
            drift = {
                name: stability_index(before[:, position], after[:, position])
                for position, name in enumerate(layout.features)
                if len(after)
            }
            insights.append(
                ModelInsight(fit.name, dict(ranked), dict(sorted(drift.items(), key=lambda item: -item[1])))
            )
    return insights


def _sample(database: Database, layout: Layout, table: Table, key: tuple[str, ...]) -> np.ndarray:
    step = 1 + table.rows * len(layout.features) // _DRIFT_CELLS
    query = f"select {layout.select_features()} from ({table.sql}) where hash(hash({identifiers(key)})) % {step} = 0"
    batches = [layout.matrix(batch) for batch in database.batches(query, layout.batch_rows)]
    return np.concatenate(batches) if batches else np.empty((0, len(layout.features)))


def stability_index(before: np.ndarray, after: np.ndarray) -> float:
    """Over the deciles of `before`, with missing values as a band of their own."""
    known = before[~np.isnan(before)]
    edges = np.unique(np.quantile(known, np.arange(1, 10) / 10, method="lower")) if len(known) else np.empty(0)

    def shares(values: np.ndarray) -> np.ndarray:
        bands = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
        return np.maximum(np.bincount(bands, minlength=len(edges) + 2) / len(values), 1e-4)

    expected, found = shares(before), shares(after)
    return float(((found - expected) * np.log(found / expected)).sum())
