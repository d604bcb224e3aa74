"""What the Python API returns. Each result prints as text, displays in a notebook, and converts to JSON."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from engine.evaluate.judging import Difference, Score
from engine.evaluate.validation import Rival
from engine.files import shown
from engine.report.blocks import Block, Grid, as_html, as_text
from engine.run.memory import format_size

if TYPE_CHECKING:
    from engine.report.audits import Audit


class Result:
    def blocks(self) -> list[Block]:
        raise NotImplementedError

    @property
    def ok(self) -> bool:
        return True

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=str, indent=1)  # type: ignore[call-overload]

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str:
        return as_html(self.blocks())


@dataclass(frozen=True)
class StepRun:
    name: str
    rows: int | None  # None for a model or a check
    seconds: float  # summed over its units, when it was built
    cached: bool


@dataclass(frozen=True, repr=False)
class Run(Result):
    steps: tuple[StepRun, ...]
    seconds: float
    peak_memory: int
    budget: int
    notes: tuple[str, ...]
    files: tuple[Path, ...] = ()

    @property
    def built(self) -> list[str]:
        return [step.name for step in self.steps if not step.cached]

    @property
    def summary(self) -> str:
        return (
            f"Built {len(self.built)}, reused {len(self.steps) - len(self.built)}, in {self.seconds:.1f} s."
            f" Peak memory {format_size(self.peak_memory)} of {format_size(self.budget)}."
        )

    def blocks(self) -> list[Block]:
        rows = [
            [step.name, "" if step.rows is None else f"{step.rows:,}", f"{step.seconds:.2f}"]
            for step in self.steps
            if not step.cached
        ]
        steps: list[Block] = [Grid(["step", "rows", "seconds"], rows, numeric=(1, 2))] if rows else []
        return [*steps, *self.notes, self.summary, *(f"Result: {shown(path)}" for path in self.files)]


def _score(score: Score) -> str:
    return f"{score.value:.4f} ± {score.standard_error:.4f}"


def _difference(gap: Difference | None) -> str:
    return f"{gap.value:+.4f} [{gap.low:+.4f}, {gap.high:+.4f}] {gap.verdict}" if gap else "not paired: other rows"


@dataclass(frozen=True, repr=False)
class Validation(Result):
    name: str
    scores: dict[str, Score]
    rivals: tuple[Rival, ...]
    since_last: Difference | None
    recall: dict[str, float]
    audit: "Audit | None"
    run: Run

    @property
    def score(self) -> float:
        """The headline metric."""
        return next(iter(self.scores.values())).value

    @property
    def ok(self) -> bool:
        return self.audit is None or self.audit.ok

    def score_blocks(self) -> list[Block]:
        metric, headline = next(iter(self.scores.items()))
        rows = [[self.name, *map(_score, self.scores.values()), ""]]
        rows += [
            [rival.name, *map(_score, rival.scores.values()), _difference(rival.difference)] for rival in self.rivals
        ]
        versus = f"{self.name} less this, with 95% interval" if self.rivals else ""
        blocks: list[Block] = [Grid(["", *self.scores, versus], rows)]
        folds = ", ".join(f"{value:.4f}" for value in headline.folds)
        blocks.append(f"± is one standard error, over {headline.count:,} rows or lists. {metric} by fold: {folds}.")
        if self.since_last:
            blocks.append(f"Since the last different validation: {metric} {_difference(self.since_last)}.")
        return blocks

    def recall_blocks(self) -> list[Block]:
        recall = [[source, f"{share:.1%}"] for source, share in self.recall.items()]
        return [Grid(["candidate source", "recall"], recall, numeric=(1,))] if recall else []

    def audit_blocks(self) -> list[Block]:
        return self.audit.blocks() if self.audit else ["The audit was not run."]

    def blocks(self) -> list[Block]:
        files = [f"Result: {shown(path)}" for path in self.run.files]
        return [
            *self.score_blocks(),
            *self.recall_blocks(),
            *self.audit_blocks(),
            *self.run.notes,
            self.run.summary,
            *files,
        ]


@dataclass(frozen=True)
class PlannedStep:
    name: str
    kind: str
    reads: tuple[str, ...]
    stale: str | None  # why it must be built, if it must


@dataclass(frozen=True, repr=False)
class Plan(Result):
    steps: tuple[PlannedStep, ...]

    @property
    def stale(self) -> dict[str, str]:
        return {step.name: step.stale for step in self.steps if step.stale}

    def blocks(self) -> list[Block]:
        rows = [[step.name, step.kind, step.stale or "up to date", ", ".join(step.reads)] for step in self.steps]
        return [Grid(["table", "kind", "state", "reads"], rows), f"{len(self.stale)} of {len(rows)} to build."]


@dataclass(frozen=True, repr=False)
class Scored(Result):
    submission: Path
    rules: tuple[str, ...]
    scores: dict[str, Score]

    def blocks(self) -> list[Block]:
        rules = f"{shown(self.submission)} keeps the task's {len(self.rules)} rules."
        return [
            rules,
            *(f"{name} {score.value:.6f} ± {score.standard_error:.4f}" for name, score in self.scores.items()),
        ]
