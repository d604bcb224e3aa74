"""Writing files so that an interruption leaves the old one whole, and telling when a file has changed."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import file_digest
from pathlib import Path
from typing import Any

import xxhash

UNFINISHED = ".engine-unfinished"


def shown(path: Path | str) -> str:
    """A path as the user would type it."""
    path = Path(path).absolute()
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[Path]:
    """Yield a file to write, which takes the place of `path` only once it is whole."""
    draft = path.with_name(f".{path.name}{UNFINISHED}")
    try:
        yield draft
        if durable:
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str, durable: bool = False) -> None:
    with replacing(path, durable) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any, durable: bool = False) -> None:
    """Store `value` with a checksum, so that damage which still parses is noticed too."""
    write_text(path, f'{{"checksum": "{digest(value)}", "value": {json.dumps(value, default=str)}}}\n', durable)


def read_json(path: Path) -> Any:
    """What `write_json` stored, or None when the file is missing or damaged."""
    try:
        stored = json.loads(path.read_bytes())
        return stored["value"] if stored["checksum"] == digest(stored["value"]) else None
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None


def digest(*values: Any) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(values, default=str).encode())[:20]


def content_hash(path: Path | str) -> str:
    with Path(path).open("rb") as file:
        return file_digest(file, xxhash.xxh3_128).hexdigest()


def stamp(path: Path | str) -> str:
    """Changes whenever the file does: no program can set the change time back."""
    status = Path(path).stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"
