"""Input files in, checked parquet out. Importing this package loads no heavy library."""

from engine.sources.conversion import convert
from engine.sources.files import find_files
from engine.sources.inference import describe, expand

__all__ = ["convert", "describe", "expand", "find_files"]
