"""Failures that are the user's to mend. Each message says where, what, and what to do next."""

from collections.abc import Iterable
from difflib import get_close_matches


class EngineError(Exception):
    """An expected failure, shown without a traceback."""

    exit_status = 1


class UsageError(EngineError):
    """The call is wrong: an unknown task, option or parameter."""

    exit_status = 2


class TaskError(EngineError):
    """A task's SQL or TOML is wrong."""


class DataError(EngineError):
    """An input file is wrong, or a key or check does not hold."""


class BudgetError(EngineError):
    """The work cannot fit in the memory budget."""


def suggest(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them."""
    names = sorted(known)
    if close := get_close_matches(wrong, names, n=1):
        return f'Did you mean "{close[0]}"?'
    if not names:
        return "There are none."
    return f"Choose from: {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}."
