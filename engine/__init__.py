"""An out-of-core feature engine.

>>> import engine
>>> project = engine.open_task("churn", memory="1GB")  # doctest: +SKIP
>>> project.validate()  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from engine.errors import BudgetError, DataError, EngineError, TaskError, UsageError

if TYPE_CHECKING:
    from engine.project import Project, open_task
    from engine.starters import init_task

__all__ = ["BudgetError", "DataError", "EngineError", "Project", "TaskError", "UsageError", "init_task", "open_task"]

_HOMES = {"Project": "engine.project", "open_task": "engine.project", "init_task": "engine.starters"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `engine --help` loads no library.
    if name not in _HOMES:
        raise AttributeError(f"module 'engine' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
