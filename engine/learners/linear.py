"""Logistic and ridge regression, fitted in passes over the rows."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from engine.errors import suggest
from engine.learners.blas import one_blas_thread
from engine.learners.checking import ModelProblem
from engine.learners.layout import Layout
from engine.learners.rows import Rows
from engine.learners.specs import Supervised
from engine.workspace import Workspace

_OBJECTIVES = ("binary", "cross_entropy", "regression")


def check(model: Supervised) -> None:
    for name in set(model.settings) - {"objective", "l2"}:
        raise ModelProblem(f'linear has no setting "{name}". {suggest(name, ["objective", "l2"])}', "settings", name)
    if model.settings.get("objective", "binary") not in _OBJECTIVES:
        raise ModelProblem(f"linear's objective is one of {', '.join(_OBJECTIVES)}.", "settings", "objective")
    if not isinstance(l2 := model.settings.get("l2", 1), int | float) or l2 < 0:
        raise ModelProblem("l2 must be a number, 0 or more.", "settings", "l2")
    if model.early_stopping:
        raise ModelProblem("a linear model has no rounds to stop. Remove early_stopping.", "early_stopping")


def memory(model: Supervised, layout: Layout, rows: int) -> int:
    return 60 * 10**6


@dataclass(frozen=True)
class Linear:
    layout: Layout
    logistic: bool
    means: np.ndarray
    scales: np.ndarray
    coefficients: np.ndarray  # for each feature (unused for a categorical one), then each category, then the intercept

    def encode(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Standardised numbers, and for each categorical feature the coefficient that applies, or -1."""
        numbers = np.nan_to_num((matrix - self.means) / self.scales)
        numbers[:, self.layout.categorical] = 0
        sizes = [len(self.layout.categories[name]) for name in self.layout.features if name in self.layout.categories]
        starts = len(self.means) + np.cumsum([0, *sizes])[:-1]
        return numbers, np.nan_to_num(matrix[:, self.layout.categorical] + starts, nan=-1).astype(np.int32)

    def contributions(self, matrix: np.ndarray, threads: int) -> np.ndarray:
        numbers, categories = self.encode(matrix)
        parts = numbers * self.coefficients[: len(self.means)]
        parts[:, self.layout.categorical] = np.where(categories < 0, 0, self.coefficients[categories])
        return parts[:, None, :]

    def predict(self, matrix: np.ndarray, threads: int) -> np.ndarray:
        # Summed row by row: a matrix product's rounding would depend on how the rows were batched.
        raw = self.contributions(matrix, threads)[:, 0].sum(axis=1) + self.coefficients[-1]
        return expit(raw) if self.logistic else raw

    def gains(self) -> np.ndarray:
        gains, start = self.coefficients[: len(self.means)] ** 2, len(self.means)
        for position, name in enumerate(self.layout.features):
            if size := len(self.layout.categories.get(name, ())):
                gains[position], start = self.coefficients[start : start + size].var(), start + size
        return gains

    def rounds(self) -> int:
        return 1

    def save(self, stem: Path) -> Path:
        stored = {name: np.asarray(value).tolist() for name, value in vars(self).items() if name != "layout"}
        stem.with_suffix(".json").write_text(json.dumps(stored))
        return stem.with_suffix(".json")


@one_blas_thread()
def train(
    model: Supervised, rows: Rows, seeds: range, rounds: int | None, held_out: Rows | None, workspace: Workspace
) -> Iterator[Linear]:
    layout, width = rows.layout, len(rows.layout.features)
    size = width + sum(map(len, layout.categories.values())) + 1
    blank = Linear(layout, model.objective != "regression", *_moments(rows), np.zeros(size))
    encoded = workspace.scratch / "encoded"
    with encoded.open("wb") as file:
        for batch in rows.batches():
            numbers, categories = blank.encode(rows.read(batch))
            np.save(file, numbers.astype(np.float32))
            np.save(file, categories)
    total, l2 = rows.weight.sum(dtype=float), model.settings.get("l2", 1)
    # A regression's label is standardised too, so that one tolerance suits any unit.
    centre, spread = (0.0, 1.0) if blank.logistic else (rows.label.mean(dtype=float), rows.label.std(dtype=float) or 1)

    def loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = l2 / 2 * coefficients[:-1] @ coefficients[:-1], np.append(l2 * coefficients[:-1], 0.0)
        with encoded.open("rb") as file:
            for batch in rows.batches():
                workspace.check()
                numbers, categories = np.load(file), np.load(file)
                label, weight = (rows.label[batch].astype(float) - centre) / spread, rows.weight[batch]
                raw = (numbers @ coefficients[:width].astype(np.float32)).astype(float) + coefficients[-1]
                raw += np.where(categories < 0, 0, coefficients[categories]).sum(axis=1)
                loss += weight @ (np.logaddexp(0, raw) - label * raw if blank.logistic else (raw - label) ** 2 / 2)
                slope = weight * ((expit(raw) if blank.logistic else raw) - label)
                gradient[:width] += slope.astype(np.float32) @ numbers
                gradient[-1] += slope.sum()
                for column in categories.T:
                    gradient += np.bincount(column[column >= 0], slope[column >= 0], size)
        return loss / total, gradient / total

    options = {"maxiter": 200, "ftol": 1e-8, "gtol": 1e-5, "maxcor": 30}
    coefficients = minimize(loss_and_gradient, blank.coefficients, jac=True, method="L-BFGS-B", options=options).x
    coefficients *= spread
    coefficients[-1] += centre
    return (replace(blank, coefficients=coefficients) for _ in seeds)


def _moments(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's mean and standard deviation, from sums about an early value, which keeps their precision."""
    origin = np.nan_to_num(np.fmax.reduce(rows.read(slice(1024))))
    counts, sums, squares = np.zeros((3, len(origin)))
    for batch in rows.batches():
        matrix = rows.read(batch) - origin
        missing = np.isnan(matrix)
        matrix[missing] = 0
        counts, sums = counts + len(matrix) - missing.sum(axis=0), sums + matrix.sum(axis=0)
        squares = squares + np.einsum("ij,ij->j", matrix, matrix)
    means = sums / np.maximum(counts, 1)
    deviations = np.sqrt(np.maximum(squares / np.maximum(counts, 1) - means**2, 0))
    return origin + means, np.where(deviations > 0, deviations, 1.0)


def load(path: Path, layout: Layout) -> Linear:
    stored = json.loads(path.read_bytes())
    return Linear(layout, stored.pop("logistic"), **{name: np.array(value) for name, value in stored.items()})
