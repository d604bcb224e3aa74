"""What an audit learns, as plain data."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["future", "unfinished label", "own label", "held-out label", "hidden rows"]


@dataclass(frozen=True)
class Example:
    row: dict[str, str | None]  # the row's key in the model's table
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Leak:
    kind: Kind
    step: str  # where it enters
    file: str
    column: str
    through: str | None  # window, aggregate, subquery, join or model; None when a value is passed straight on
    model: str
    features: tuple[str, ...]  # the columns of the model's table that it reaches
    chain: tuple[str, ...]  # each `table.column` from the step to the first of those
    probe: str  # what was done to the inputs
    changed: int
    compared: int
    examples: tuple[Example, ...]


@dataclass(frozen=True)
class Exemption:
    table: str
    place: str
    reason: str


@dataclass
class Outcome:
    """The result of one kind of probe on one model or replay."""

    leaks: list[Leak] = field(default_factory=list)
    covered: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)


@dataclass(frozen=True, repr=False)
class Findings:
    leaks: tuple[Leak, ...]
    covered: tuple[str, ...]
    gaps: tuple[str, ...]  # what was not covered, and why
    exceptions: tuple[Exemption, ...]
    probes: int  # run by this audit
    remembered: int  # checks that passed earlier, and whose tables are as they were
