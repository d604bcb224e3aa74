"""Create a set of files: all or none, and never in place of another."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from engine.errors import UsageError
from engine.files import shown

Files = dict[Path, str | Path]  # each new file's text, or the file that it copies


def require_absent(paths: Iterable[Path]) -> None:
    for path in paths:
        if os.path.lexists(path):
            raise UsageError(f"{shown(path)} exists, and init never overwrites. Move it, or choose another --task.")


@contextmanager
def creating(files: Files) -> Iterator[None]:
    """Write the files, and take them away again if that or the body fails."""
    require_absent(files)
    with ExitStack() as undo:
        for path, content in files.items():
            for parent in reversed(path.parents):
                if not parent.is_dir():
                    parent.mkdir()
                    undo.callback(_remove_if_empty, parent)
            with path.open("xb") as file:
                undo.callback(path.unlink)
                if isinstance(content, str):
                    file.write(content.encode())
                else:
                    # Never a link: saving next month's file over one would destroy the original.
                    with content.open("rb") as original:
                        shutil.copyfileobj(original, file)
        yield
        undo.pop_all()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
