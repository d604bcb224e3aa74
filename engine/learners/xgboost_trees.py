"""XGBoost, fed a batch at a time. Categories reach it as codes, the commonest first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xgboost as xgb

from engine.errors import TaskError, suggest
from engine.learners.checking import ModelProblem
from engine.learners.layout import Layout
from engine.learners.rows import Rows
from engine.learners.specs import Supervised
from engine.workspace import Workspace

_SETTINGS = [
    "objective",
    "num_iterations",
    "seed",
    "eval_metric",
    "base_score",
    "learning_rate",
    "eta",
    "gamma",
    "min_split_loss",
    "max_depth",
    "max_leaves",
    "min_child_weight",
    "max_delta_step",
    "subsample",
    "colsample_bytree",
    "colsample_bylevel",
    "colsample_bynode",
    "lambda",
    "reg_lambda",
    "alpha",
    "reg_alpha",
    "scale_pos_weight",
    "grow_policy",
    "max_bin",
    "monotone_constraints",
    "interaction_constraints",
    "tweedie_variance_power",
    "huber_slope",
    "quantile_alpha",
]


def check(model: Supervised) -> None:
    for name in model.settings:
        if name not in _SETTINGS:
            raise ModelProblem(f'xgboost has no setting "{name}". {suggest(name, _SETTINGS)}', "settings", name)
    if model.objective in ("multiclass", "ranking"):
        raise ModelProblem("xgboost serves binary and regression objectives. Use lightgbm.", "settings", "objective")


def memory(model: Supervised, layout: Layout, rows: int) -> int:
    bins, width = model.settings.get("max_bin", 256), len(layout.features)
    histograms = 2 ** model.settings.get("max_depth", 6) * width * bins * 16
    return int(rows * (width * (2.5 if bins <= 256 else 5) + 60) + histograms + 60e6)


class _Batches(xgb.DataIter):
    def __init__(self, rows: Rows) -> None:
        super().__init__()
        self.rows, self.remaining = rows, rows.batches()

    def reset(self) -> None:
        self.remaining = self.rows.batches()

    def next(self, input_data: Callable[..., None]) -> bool:
        batch = next(self.remaining, None)
        if batch is not None:
            input_data(data=self.rows.read(batch), label=self.rows.label[batch], weight=self.rows.weight[batch])
        return batch is not None


class _Stoppable(xgb.callback.TrainingCallback):
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        self.workspace.check()
        return False


@dataclass(frozen=True)
class Trees:
    booster: xgb.Booster

    def predict(self, matrix: np.ndarray, threads: int) -> np.ndarray:
        self.booster.set_param({"nthread": threads})
        return self.booster.inplace_predict(matrix)

    def contributions(self, matrix: np.ndarray, threads: int) -> np.ndarray:
        self.booster.set_param({"nthread": threads})
        return self.booster.predict(xgb.DMatrix(matrix, nthread=threads), pred_contribs=True)[:, None, :-1]

    def gains(self) -> np.ndarray:
        gains = self.booster.get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{position}", 0.0) for position in range(self.booster.num_features())])

    def rounds(self) -> int:
        return self.booster.best_iteration + 1

    def save(self, stem: Path) -> Path:
        stem.with_suffix(".json").write_bytes(self.booster.save_raw("json"))
        return stem.with_suffix(".json")


def train(
    model: Supervised, rows: Rows, seeds: range, rounds: int | None, held_out: Rows | None, workspace: Workspace
) -> Iterator[Trees]:
    # One thread, because XGBoost's bin edges and sums differ with their number.
    settings: dict[str, Any] = model.settings | {"nthread": 1, "verbosity": 0}
    objective = settings.get("objective", "binary")
    settings["objective"] = {"binary": "binary:logistic", "regression": "reg:squarederror"}.get(objective, objective)
    declared_rounds, first_seed = settings.pop("num_iterations", 100), settings.pop("seed", 0)
    binning = {"max_bin": settings.get("max_bin", 256), "nthread": 1}
    try:
        data = xgb.QuantileDMatrix(_Batches(rows), **binning)
        watched = [] if held_out is None else [(xgb.QuantileDMatrix(_Batches(held_out), ref=data, **binning), "held")]
        for seed in seeds:
            booster = xgb.train(
                settings | {"seed": first_seed + seed},
                data,
                rounds or declared_rounds,
                evals=watched,
                early_stopping_rounds=model.early_stopping if watched else None,
                verbose_eval=False,
                callbacks=[_Stoppable(workspace)],
            )
            yield Trees(booster)
    except xgb.core.XGBoostError as error:
        raise TaskError(
            f"XGBoost refused the settings or rows of {model.train}: {str(error).splitlines()[0]}"
        ) from None


def load(path: Path, layout: Layout) -> Trees:
    return Trees(xgb.Booster(model_file=bytearray(path.read_bytes())))
