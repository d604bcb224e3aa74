"""Find a CSV file's delimiter and header."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from engine.errors import DataError
from engine.files import shown
from engine.schema import Source
from engine.sources.names import check_width, fill_pattern, fold
from engine.sources.text import find_encoding, open_text, records

DELIMITERS = "\t;,|"  # on a tie the first wins, since commas are the likeliest to be part of a value
HEAD_ROWS = 100
HEAD_LENGTH = 200_000


@dataclass(frozen=True)
class Layout:
    path: Path
    encoding: str
    delimiter: str
    names: tuple[str, ...]
    header_line: int
    first_line: int  # of what follows the header
    head: list[list[str]]  # the first rows

    @property
    def place(self) -> str:
        return f"{shown(self.path)}, line {self.header_line:,}"


def find_layouts(files: list[Path], source: Source) -> list[Layout]:
    """The layout of each file that is not blank. Parts of a folder may be, as Spark writes them."""
    choose = partial(_declared_header, source) if source.columns else _likely_header
    layouts = [layout for path in files if (layout := _find_layout(path, choose, source.encoding))]
    if not layouts:
        raise DataError(f"{shown(files[0])} is empty: it has no header and no rows. Export it again.")
    return layouts


def _find_layout(
    path: Path, choose: Callable[[list[list[str]]], tuple[int, int]], declared: str | None
) -> Layout | None:
    encoding = declared or find_encoding(path)
    options, failures = [], []
    for delimiter in DELIMITERS:
        try:
            head = _read_head(path, encoding, delimiter)
        except DataError as error:  # under the wrong delimiter, quotes may pair up wrongly
            failures.append(error)
            continue
        if not head:
            return None
        rows = [fields for _, _, fields in head]
        score, index = choose(rows)
        first, after, names = head[index]
        layout = Layout(path, encoding, delimiter, tuple(names), first, after, rows[index + 1 :][:10])
        options.append(((score, len(names) > 1, len(names) == 1 and delimiter == ","), layout))
    if not options:
        raise failures[0]
    layout = max(options, key=lambda option: option[0])[1]
    check_width(path, len(layout.names))
    return layout


def _read_head(path: Path, encoding: str, delimiter: str) -> list[tuple[int, int, list[str]]]:
    """The first records that are not blank, each with its own line and the next record's."""
    head, total = [], 0
    with open_text(path, encoding) as stream:
        filled = (row for row in records(path, stream, delimiter, strict=False) if any(map(str.strip, row[2])))
        for line, length, fields in islice(filled, HEAD_ROWS):
            head.append((line, line + 1 + sum(field.count("\n") for field in fields), fields))
            total += length
            if total > HEAD_LENGTH:
                break
    return head


def _declared_header(source: Source, rows: list[list[str]]) -> tuple[int, int]:
    """The first row that holds the most declared names, and how many."""
    wanted = {fold(column.name): column.name for column in source.columns}
    best = (0, 0)
    for index, fields in enumerate(rows):
        present = set(map(fold, fields))
        score = sum(
            name in present or ("*" in name and any(fill_pattern(spelling, field) for field in present))
            for name, spelling in wanted.items()
        )
        if score > best[0]:
            best = (score, index)
        if score == len(wanted):
            break
    return best


def _likely_header(rows: list[list[str]]) -> tuple[int, int]:
    """With no names to go by: how many rows agree on a width, and the first that names most of the columns."""
    _, width = max((count, width) for width, count in Counter(map(len, rows)).items())
    table = {index: fields for index, fields in enumerate(rows) if len(fields) == width}
    used = {position for fields in table.values() for position, field in enumerate(fields) if field.strip()}
    for index, fields in table.items():
        named = [field.strip() for field in fields if field.strip()]
        if index and any(name.lstrip("-")[:1].isdigit() for name in named[:1]):
            break  # the data has begun, so what came before it was no title
        has_index = not fields[0].strip() and 0 in used
        if width > 1 and 2 * (len(named) + has_index) > len(used):
            return len(table), index
    return (len(table) if width > 1 and 0 in table else 0), 0
