"""LightGBM, fed a batch at a time, so that only its binned copy of the data is ever in memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import lightgbm as lgb
import numpy as np

from engine.errors import TaskError, suggest
from engine.learners.checking import ModelProblem
from engine.learners.layout import Layout
from engine.learners.rows import Rows
from engine.learners.specs import Supervised
from engine.workspace import Workspace

_SAMPLE_CELLS = 4_000_000  # bin edges come from a sample that is held whole
_ROWS_A_THREAD = 20_000
# Results must not depend on threads, and the column-wise layout takes half the memory.
_OURS = {"deterministic": True, "force_col_wise": True, "feature_pre_filter": False, "verbosity": -1}
_RESERVED = {*_OURS, "force_row_wise", "num_threads", "early_stopping_round", "categorical_feature", "linear_tree"}


@cache
def _official_names() -> dict[str, str]:
    aliases = lgb.basic._ConfigAliases._get_all_param_aliases()
    return {alias: name for name, spellings in aliases.items() for alias in spellings} | {"objective": "objective"}


def _settings(model: Supervised) -> dict[str, Any]:
    return {"objective": "binary"} | {_official_names()[name]: value for name, value in model.settings.items()}


def check(model: Supervised) -> None:
    known = _official_names()
    for name in model.settings:
        if name not in known:
            raise ModelProblem(f'LightGBM has no parameter "{name}". {suggest(name, known)}', "settings", name)
        if known[name] in _RESERVED or (known[name] == "objective" and name != "objective"):
            hint = "docs/models.md has the options that stand for it"
            raise ModelProblem(f'the engine sets "{name}" itself. Remove it; {hint}.', "settings", name)


def memory(model: Supervised, layout: Layout, rows: int) -> int:
    settings, width = _settings(model), len(layout.features)
    bins = settings.get("max_bin", 255)
    histograms = settings.get("num_leaves", 31) * width * bins * 16
    binned = rows * width * (1 if bins < 256 else 2) * (2 if settings.get("bagging_freq") else 1)
    return int(binned + rows * (44 + 20 * len(layout.classes)) + 24 * min(rows * width, _SAMPLE_CELLS) + histograms)


class _Batches(lgb.Sequence):
    def __init__(self, rows: Rows) -> None:
        self.rows, self.batch_size = rows, rows.layout.batch_rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> np.ndarray:
        return self.rows.read(rows)  # only slices are asked for, since a reference supplies the bins


def _dataset(rows: Rows, model: Supervised, settings: dict[str, Any], bins: lgb.Dataset | None = None) -> lgb.Dataset:
    common: dict[str, Any] = {"params": settings, "categorical_feature": rows.layout.categorical}
    step = -(-len(rows) // min(100_000, _SAMPLE_CELLS // len(rows.layout.features)))
    if bins is None and step > 1:
        sample = rows.where(np.random.default_rng(0).integers(step, size=len(rows)) == 0)
        bins = lgb.Dataset(sample.read(slice(None)), **common).construct()
    return lgb.Dataset(
        rows.read(slice(None)) if bins is None else _Batches(rows),
        label=rows.label.astype(np.float32),
        weight=rows.weight,
        group=rows.list_sizes() if model.objective == "ranking" else None,
        reference=bins,
        **common,
    ).construct()


@dataclass(frozen=True)
class Trees:
    booster: lgb.Booster

    def predict(self, matrix: np.ndarray, threads: int) -> np.ndarray:
        return np.asarray(self.booster.predict(matrix, num_threads=threads))

    def contributions(self, matrix: np.ndarray, threads: int) -> np.ndarray:
        parts = np.asarray(self.booster.predict(matrix, pred_contrib=True, num_threads=threads))
        return parts.reshape(len(matrix), -1, matrix.shape[1] + 1)[:, :, :-1]

    def gains(self) -> np.ndarray:
        return self.booster.feature_importance("gain")

    def rounds(self) -> int:
        return max(1, self.booster.best_iteration)

    def save(self, stem: Path) -> Path:
        stem.with_suffix(".txt").write_text(self.booster.model_to_string())
        return stem.with_suffix(".txt")


def train(
    model: Supervised, rows: Rows, seeds: range, rounds: int | None, held_out: Rows | None, workspace: Workspace
) -> Iterator[Trees]:
    settings = _settings(model) | _OURS
    declared_rounds, first_seed = settings.pop("num_iterations", 100), settings.pop("seed", 0)
    settings |= {"num_threads": max(1, min(workspace.threads, len(rows) // _ROWS_A_THREAD)), "data_random_seed": 1}
    if rows.layout.classes:
        settings["num_class"] = len(rows.layout.classes)
    callbacks: list[Any] = [lambda _: workspace.check()]
    if held_out is not None and model.early_stopping:
        callbacks.append(lgb.early_stopping(model.early_stopping, first_metric_only=True, verbose=False))
    try:
        data = _dataset(rows, model, settings)
        watched = [] if held_out is None else [_dataset(held_out, model, settings, data)]
        for seed in seeds:
            seeded = settings | {"seed": first_seed + seed}
            length = rounds or declared_rounds
            yield Trees(lgb.train(seeded, data, length, watched, callbacks=callbacks, keep_training_booster=True))
    except (lgb.basic.LightGBMError, TypeError, ValueError) as error:
        if "bad_alloc" in str(error):
            raise MemoryError from error
        raise TaskError(f"LightGBM refused the settings or rows of {model.train}: {str(error).strip()}") from None


def load(path: Path, layout: Layout) -> Trees:
    return Trees(lgb.Booster(model_str=path.read_text()))
