"""An audit's findings as a result. It is apart from the other results so that a build need not load the audit."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.evaluate.audit import Findings, Leak
from engine.report.blocks import Block, Grid
from engine.results import Result

_LEAKS_SHOWN = 10
_FAULTS = {
    "future": "sees the future",
    "unfinished label": "is learnt before it could have been known",
    "own label": "sees its own row's outcome",
    "held-out label": "sees outcomes that validation holds out",
    "hidden rows": "sees rows that a replay hides",
}
_MENDS = {
    "future": "Use only what was known strictly before the row's as_of.",
    "unfinished label": "Train only on rows whose horizon has ended by the first row that is scored.",
    "own label": "Leave the outcome out, or take it from the rows of other folds only.",
    "held-out label": "Make the validation replay remove them from the source itself.",
    "hidden rows": "Build it inside the replay, from the stand-in for the source.",
}


@dataclass(frozen=True, repr=False)
class Audit(Findings, Result):
    @property
    def ok(self) -> bool:
        return not self.leaks

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [block for leak in self.leaks[:_LEAKS_SHOWN] for block in _leak_blocks(leak)]
        sections = {
            "More leaks": [_headline(leak) for leak in self.leaks[_LEAKS_SHOWN:]],
            "Checked": self.covered,
            "Not checked": self.gaps,
            "Declared exceptions": [f"{each.table} ({each.place}): {each.reason}" for each in self.exceptions],
        }
        blocks += [_listing(title, lines) for title, lines in sections.items() if lines]
        return [*blocks, _verdict(self)]


def _listing(title: str, lines: Sequence[str]) -> str:
    return "\n  ".join([f"{title}:", *lines])


def _headline(leak: Leak) -> str:
    how = f", through {'an' if leak.through == 'aggregate' else 'a'} {leak.through}" if leak.through else ""
    return f"{leak.file}: {leak.step}.{leak.column} {_FAULTS[leak.kind]}{how}."


def _leak_blocks(leak: Leak) -> list[Block]:
    lines = [
        f"LEAK {_headline(leak)}",
        f"Path: {' -> '.join([*leak.chain, leak.model])}",
        *([f"It also reaches: {', '.join(leak.features[1:])}"] if leak.features[1:] else []),
        f"Found by {leak.probe}: {leak.changed:,} of {leak.compared:,} rows changed.",
        _MENDS[leak.kind],
    ]
    rows = [
        ["null" if value is None else value for value in (*example.row.values(), example.before, example.after)]
        for example in leak.examples
    ]
    return ["\n  ".join(lines), Grid([*leak.examples[0].row, leak.features[0], "in the probe"], rows)]


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _verdict(findings: Findings) -> str:
    if findings.leaks:
        return f"Audit: {_counted(len(findings.leaks), 'leak')}."
    if not findings.covered:
        return "Audit: nothing was checked. Declare `known at` and `as_of`, `outcomes`, or `hides`."
    earlier = (
        f"; {_counted(findings.remembered, 'check')} passed earlier on the same tables" if findings.remembered else ""
    )
    return f"Audit: no leak in what was checked ({_counted(findings.probes, 'probe')}{earlier})."
