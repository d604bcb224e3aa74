"""Input files in, checked parquet out."""

from engine.sources.convert import convert, describe, expand
from engine.sources.files import find_files

__all__ = ["convert", "describe", "expand", "find_files"]
