"""Find the files that hold a source."""

from pathlib import Path
from urllib.parse import unquote

from engine.errors import DataError
from engine.files import shown
from engine.schema import Source

TEXT_ENDINGS = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz")
ENDINGS = (*TEXT_ENDINGS, ".parquet")
FOREIGN_ENDINGS = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".feather", ".zip", ".csv.zip", ".csv.bz2", ".csv.zst")
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def find_files(folder: Path, source: Source) -> list[Path]:
    """The files of `folder/<name>`, in a fixed order. An optional source that is absent has none."""
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    name = source.name.casefold()
    spellings = {name + ending for ending in ENDINGS}
    found = [
        entry
        for entry in entries
        if entry.name.casefold() in spellings or (entry.name.casefold() == name and entry.is_dir())
    ]
    if len(found) > 1:
        raise DataError(
            f"{shown(found[0])} and {shown(found[1])} could both be the source {source.name}. Keep one of them there."
        )
    if found:
        return _parts(found[0], source) if found[0].is_dir() else found
    # A file in a format that cannot be read must not pass for an absent one.
    for entry in entries:
        if entry.name.casefold().removeprefix(name) in FOREIGN_ENDINGS and entry.name.casefold().startswith(name):
            raise DataError(f"{shown(entry)} is in a format that cannot be read. Save it as CSV or parquet.")
    if source.optional:
        return []
    missing = "" if folder.is_dir() else f" There is no folder {shown(folder)}."
    raise DataError(
        f"{shown(folder / source.name)}.csv is missing.{missing}\n"
        f"Put {source.name} there as CSV, parquet or a folder of either, or name another folder with --data."
    )


def _parts(folder: Path, source: Source) -> list[Path]:
    parts = sorted(_walk(folder))
    for part in parts:
        if part.name.casefold().endswith(FOREIGN_ENDINGS):
            raise DataError(f"{shown(part)} is in a format that cannot be read. Save it as CSV or parquet.")
    parts = [part for part in parts if part.name.casefold().endswith(ENDINGS)]
    if not parts and not source.optional:
        raise DataError(f"{shown(folder)} holds no CSV or parquet files.")
    if len({is_parquet(part) for part in parts}) > 1:
        raise DataError(f"{shown(folder)} holds both CSV and parquet files, which may be copies. Keep one kind there.")
    return parts


def _walk(folder: Path) -> list[Path]:
    found = []
    for entry in folder.iterdir():
        if entry.name.startswith((".", "~$")) or (entry.name.startswith("_") and "=" not in entry.name):
            continue
        found += _walk(entry) if entry.is_dir() else [entry]
    return found


def is_parquet(path: Path) -> bool:
    return path.name.casefold().endswith(".parquet")


def partition_values(path: Path) -> dict[str, str | None]:
    """What the `column=value` folders directly above a file say about its rows."""
    values: dict[str, str | None] = {}
    for parent in path.parents:
        column, equals, value = parent.name.partition("=")
        if not equals:
            break
        values.setdefault(unquote(column), None if value == HIVE_NULL else unquote(value))
    return values
