"""Which code made a table. A cached table is trusted only by the code that made it."""

from functools import cache
from importlib import metadata
from pathlib import Path

from engine.files import digest

_PACKAGE = Path(__file__).parent
_LIBRARIES = {
    "run": ("duckdb", "numpy"),
    "sources": ("duckdb", "pyarrow", "charset-normalizer"),
    "learners": ("duckdb", "numpy", "scipy", "lightgbm", "implicit", "xgboost", "xgboost-cpu"),
}


@cache
def code_version(room: str = "run") -> str:
    """A digest of one of the engine's packages and the libraries that decide its results."""
    code = [path.read_text(encoding="utf-8") for path in sorted((_PACKAGE / room).rglob("*.py"))]
    return digest(code, [_installed(name) for name in _LIBRARIES[room]])


@cache
def engine_version() -> str:
    """A digest of all of the engine and its libraries, on which a cluster's machines must agree."""
    code = [path.read_text(encoding="utf-8") for path in sorted(_PACKAGE.rglob("*.py"))]
    return digest(code, [code_version(room) for room in _LIBRARIES])


@cache
def _installed(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
