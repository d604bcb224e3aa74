"""Match a file's column names to the declared ones."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from engine.errors import DataError, suggest
from engine.files import shown
from engine.schema import Source
from engine.sources.files import partition_values

MAX_COLUMNS = 5_000


def tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def fold(name: str) -> str:
    return tidy(name).lower()


def is_unnamed(name: str) -> bool:
    """Blank, or what pandas calls an index that has no name."""
    return re.fullmatch(r"|unnamed: \d+|__index_level_\d+__", fold(name)) is not None


def fill_pattern(pattern: str, name: str) -> str | None:
    """`name` as the pattern spells it, with what the stars stand for in lower case; None if it does not match."""
    parts = pattern.split("*")
    match = re.fullmatch("(.*?)".join(re.escape(part.lower()) for part in parts), fold(name), re.DOTALL)
    if match is None or is_unnamed(name):
        return None
    return "".join(part + starred for part, starred in zip(parts, (*match.groups(), ""), strict=True))


def check_width(path: Path, width: int) -> None:
    if width > MAX_COLUMNS:
        raise DataError(f"{shown(path)} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Save fewer of them.")


def locate(source: Source, path: Path, names: Sequence[str], place: str) -> tuple[int | str | None, ...]:
    """For each declared column, its position among `names`, or else the value that a `column=value` folder gives it."""
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        positions.setdefault(fold(name), []).append(position)
    absent: dict[str, str | None] = dict.fromkeys(source.optional_columns)
    folders = {fold(name): value for name, value in (absent | partition_values(path)).items()}
    if missing := [c.name for c in source.columns if fold(c.name) not in positions and fold(c.name) not in folders]:
        raise missing_columns(source, missing, names, place)
    origins: list[int | str | None] = []
    for column in source.columns:
        found = positions.get(fold(column.name), [])
        found = [position for position in found if tidy(names[position]) == column.name] or found
        if len(found) > 1:
            raise DataError(
                f'{place}: columns {found[0] + 1} and {found[1] + 1} are both "{column.name}". Rename or remove one.'
            )
        origins.append(found[0] if found else folders[fold(column.name)])
    return tuple(origins)


def missing_columns(source: Source, missing: Sequence[str], names: Sequence[str], place: str) -> DataError:
    declared = {fold(column.name) for column in source.columns}
    spare = [excerpt(tidy(name)) for name in names if fold(name) not in declared and tidy(name)]
    others = f", nor {len(missing) - 1:,} more that {source.name} declares" if len(missing) > 1 else ""
    hint = f" {suggest(missing[0], spare)}" if spare else ""
    return DataError(
        f'{place}: there is no column "{missing[0]}"{others}.{hint}\n'
        "Add or rename it in the file, or change the task's sources.sql."
    )


def excerpt(text: str) -> str:
    """A file's text, made short and safe to print."""
    printable = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text[:60])
    return printable + ("..." if len(text) > 60 else "")
