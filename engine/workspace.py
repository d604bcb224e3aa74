"""What a unit of work is lent while it runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from engine.database import Database


@dataclass(frozen=True)
class Workspace:
    database: Database
    scratch: Path  # removed afterwards
    threads: int
    check: Callable[[], None] = lambda: None  # long Python loops call it; it raises when the work must stop
    notes: list[str] = field(default_factory=list)  # what the user should be told, such as sampling

    @contextmanager
    def without_transaction(self) -> Iterator[Database]:
        """For work that recovers from failed queries, which would end the transaction that the database is lent in."""
        self.database.run("rollback")
        yield self.database
        self.database.run("begin")
