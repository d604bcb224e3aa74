"""How a table's columns become a matrix. Models find columns by position, so this is stored with them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from engine.learners.checking import is_time
from engine.learners.specs import Columns
from engine.sql import identifier

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

LAYOUT_FILE = "layout.json"


@dataclass(frozen=True)
class Layout:
    features: Columns
    categories: dict[str, list[str]]  # each categorical feature's known values, in the order of their codes
    classes: list[str]
    groups: list[str | None]
    group_rows: list[int]  # after sampling
    folds: list[str]
    keep_positives: float = 1.0
    keep_others: float = 1.0

    @property
    def categorical(self) -> list[int]:
        return [position for position, name in enumerate(self.features) if name in self.categories]

    @property
    def batch_rows(self) -> int:
        return max(1024, min(65_536, 1_000_000 // len(self.features)))

    def select_features(self) -> str:
        """The select list that `matrix` expects at the start of a batch."""
        expressions = []
        for position, (name, kind) in enumerate(self.features.items()):
            column = identifier(name)
            if name in self.categories:
                value = f"{column}::varchar"
            else:
                value = f"coalesce({f'epoch({column})' if is_time(kind) else column}::double, 'nan')"
            expressions.append(f"{value} as __feature_{position}")
        return ", ".join(expressions)

    def matrix(self, batch: "pa.RecordBatch") -> "np.ndarray":
        """A row for each row and a column for each feature. Nulls, infinities and unknown categories are NaN."""
        import numpy as np

        columns = np.empty((len(self.features), len(batch)))
        for position, name in enumerate(self.features):
            if name in self.categories:
                found = codes(batch.column(position), self.categories[name])
                columns[position] = np.where(found < 0, np.nan, found)
            else:
                columns[position] = batch.column(position).to_numpy()
        columns[np.isinf(columns)] = np.nan
        return np.ascontiguousarray(columns.T)

    def save(self, folder: Path) -> Path:
        path = folder / LAYOUT_FILE
        path.write_text(json.dumps(asdict(self)), encoding="utf-8")
        return path

    @classmethod
    def load(cls, files: dict[str, Path]) -> Self:
        return cls(**json.loads(files[LAYOUT_FILE].read_bytes()))


def codes(values: "pa.Array", known: list[str] | list[str | None]) -> "np.ndarray":
    """Each text's position in `known`, or -1."""
    import pyarrow as pa
    import pyarrow.compute as pc

    return pc.index_in(values, value_set=pa.array(known, values.type)).fill_null(-1).to_numpy()


def member_name(group: int, fold: int, seed: int) -> str:
    """The file name of one of the many models that a declaration can stand for, without its suffix."""
    return f"group{group}-fold{fold}-seed{seed}"
