"""The tables that an audit watches: what supervised models read, as they read it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from engine.learners.specs import Columns, Supervised
from engine.task.graph import Graph, Node, Scope

Role = Literal["train", "score", "predictions"]


@dataclass(frozen=True)
class View:
    reader: str  # a model, or for predictions their table
    role: Role
    scope: Scope
    node: Node
    columns: Columns
    key: tuple[str, ...]
    features: tuple[str, ...]
    model: Supervised | None = None

    @property
    def as_of(self) -> str | None:
        return self.model.as_of if self.model and self.model.as_of in self.columns else None

    @property
    def identity(self) -> tuple[str, ...]:
        """What pairs a row with its twin in a probe. A key such as a cutoff's number may move to another instant."""
        return tuple(dict.fromkeys([*self.key, *filter(None, [self.as_of])]))


def locate(graph: Graph, reader: str, role: Role, scope: Scope) -> Node:
    if role == "train":
        return graph.table(reader, scope).inputs["train"]
    if role == "score":
        return graph.table(f"{reader}_scores", scope).inputs["rows"]
    return graph.read(reader, scope)


def spelt(names: Iterable[str], columns: Iterable[str]) -> tuple[str, ...]:
    """`names` as they are spelt among `columns`, or nothing unless every one is there."""
    spelling = {name.lower(): name for name in columns}
    wanted = [name.lower() for name in names]
    return tuple(spelling[name] for name in wanted) if set(wanted) <= set(spelling) else ()


def distinct(views: Iterable[View]) -> list[View]:
    """A table that a model both learns from and scores is compared once."""
    return list({(view.node, view.features): view for view in reversed(list(views))}.values())[::-1]
