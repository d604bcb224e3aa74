"""The user's input files, and a digest of what each source holds."""

import time
from pathlib import Path

from engine import sources
from engine.files import content_hash, digest, read_json, stamp, write_json
from engine.run.tables import Part
from engine.schema import Source

_COARSEST_CLOCK_NS = 2 * 10**9  # a file this new could change again without its stamp changing


class Inputs:
    def __init__(self, folder: Path, memo: Path) -> None:
        self.folder, self._memo = folder, memo
        self._remembered: dict[str, list[str]] = read_json(memo) or {}
        self._learnt = False
        self._files: dict[str, tuple[Part, ...]] = {}

    def paths(self, source: Source) -> list[Path]:
        return sources.find_files(self.folder, source)

    def files(self, source: Source) -> tuple[Part, ...]:
        if source.name not in self._files:
            self._files[source.name] = tuple(self._part(path) for path in self.paths(source))
        return self._files[source.name]

    def identify(self, source: Source) -> str:
        return digest([(part.path.removeprefix(str(self.folder)), part.hash) for part in self.files(source)])

    def location(self, source: Source) -> str:
        return digest([part.path for part in self.files(source)])

    @property
    def seen(self) -> list[Part]:
        return [part for parts in self._files.values() for part in parts]

    def remember(self) -> None:
        """Keep the hashes, so that the next run need not read unchanged files."""
        if self._learnt:
            write_json(self._memo, {path: known for path, known in self._remembered.items() if Path(path).exists()})

    def _part(self, path: Path) -> Part:
        current = stamp(path)
        known_stamp, content = self._remembered.get(str(path), ("", ""))
        if known_stamp != current:
            settled = time.time_ns() - path.stat().st_ctime_ns > _COARSEST_CLOCK_NS
            content = content_hash(path)
            if settled:
                self._remembered[str(path)], self._learnt = [current, content], True
        return Part(str(path), 0, current, content, external=True)
