"""Train the models of one declaration: one for each group, fold and seed."""

import json
from pathlib import Path
from typing import Protocol

import numpy as np

from engine.errors import DataError
from engine.learners.checking import library
from engine.learners.layout import Layout, member_name
from engine.learners.rows import Rows, stage
from engine.learners.specs import Columns, Supervised
from engine.workspace import Workspace


class Member(Protocol):
    """One trained model, whatever its library."""

    def predict(self, matrix: np.ndarray, threads: int) -> np.ndarray: ...

    def contributions(self, matrix: np.ndarray, threads: int) -> np.ndarray:
        """Each feature's part in each row's raw score, with the axes row, class and feature."""

    def gains(self) -> np.ndarray: ...

    def rounds(self) -> int:
        """How long the training that did best on held-out rows was."""

    def save(self, stem: Path) -> Path: ...


def fit(
    model: Supervised,
    layout: Layout,
    table: str,
    columns: Columns,
    key: tuple[str, ...],
    groups: range,
    place: str,
    workspace: Workspace,
    folder: Path,
) -> dict[Path, int]:
    staged, train = stage(model, layout, table, columns, key, groups, workspace), library(model).train
    written, gains = {}, np.zeros(len(layout.features))
    for group in groups:
        for fold in range(len(layout.folds) or 1):
            rows = staged.where((staged.group == group) & (staged.fold != fold))
            if not len(rows):
                raise DataError(f"{place}: no rows are left to train on for {model.group} = {layout.groups[group]}.")
            rounds = _best_rounds(model, rows, place, workspace)
            for seed, member in enumerate(train(model, rows, range(model.seeds), rounds, None, workspace)):
                written[member.save(folder / member_name(group, fold, seed))] = 0
                gains += member.gains()
    path = folder / f"gains{groups[0]}.json"
    path.write_text(json.dumps(gains.tolist()))
    return written | {path: 0}


def _best_rounds(model: Supervised, rows: Rows, place: str, workspace: Workspace) -> int | None:
    if not model.early_stopping:
        return None
    edge = np.quantile(rows.lateness, 0.8, method="lower")
    held_out = rows.lateness > edge if edge < rows.lateness.max() else rows.lateness == edge
    if held_out.all():
        raise DataError(f"{place}: early stopping has no later rows to hold out. Remove it, or add earlier rows.")
    (member,) = library(model).train(model, rows.where(~held_out), range(1), None, rows.where(held_out), workspace)
    if not model.group:
        workspace.notes.append(f"early stopping chose {member.rounds()} rounds.")
    return member.rounds()
