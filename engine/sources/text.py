"""Read a text file as numbered records, in little memory whatever it holds."""

import codecs
import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from engine.errors import DataError
from engine.files import shown

MAX_ROW_LENGTH = 2_000_000
ENCODINGS = ["utf_8", "utf_16", "cp1251", "cp1252"]
MAX_MESS, CLEAR_LEAD = 0.45, 0.25  # on charset-normalizer's scale, where ordinary text is 0 and garbled text about 1
BLOCK = 1 << 20
SAMPLE = 1 << 14
SAVE_AS_UTF8 = 'Save the file as UTF-8 (in Excel, "CSV UTF-8"), or declare "-- encoding: windows-1251" or the like.'
CUT_OFF = "The file may be cut off: copy or export it again."


def is_gzipped(path: Path) -> bool:
    return path.name.casefold().endswith(".gz")


@contextmanager
def _open_bytes(path: Path) -> Iterator[BinaryIO]:
    try:
        stream = gzip.open(path) if is_gzipped(path) else path.open("rb")  # noqa: SIM115
    except OSError as error:
        raise DataError(f"{shown(path)} cannot be opened: {error.strerror}.") from None
    try:
        with stream:
            yield cast(BinaryIO, stream)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DataError(f"{shown(path)} is not a whole gzip file ({error}).\n{CUT_OFF}") from None


def find_encoding(path: Path) -> str:
    sample = _telling_bytes(path)
    if not sample:
        return "utf_8"
    from charset_normalizer import from_bytes

    # Names and codes are not prose, so no reading is too messy to be ranked.
    readings = list(from_bytes(sample, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False))
    if any("utf_8" in reading.could_be_from_charset for reading in readings):
        return "utf_8"  # other text is next to never valid UTF-8 by chance
    mess = [reading.chaos for reading in readings]
    # Lone signs such as £ pass for Cyrillic letters, so only a word shows that a file is Russian.
    is_guess = bool(readings) and readings[0].encoding == "cp1251" and not re.search("[А-яЁё]{2}", str(readings[0]))
    if is_guess or not mess or mess[0] > MAX_MESS or any(other - mess[0] < CLEAR_LEAD for other in mess[1:]):
        raise DataError(f"{shown(path)} is not UTF-8, and its text does not tell what it is.\n{SAVE_AS_UTF8}")
    return readings[0].encoding


def _telling_bytes(path: Path) -> bytes:
    """The first values that are not ASCII, however late they come. The rest reads alike in every encoding."""
    sample = b""
    with _open_bytes(path) as stream:
        if (mark := stream.read(2)) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            return mark + stream.read(2)
        stream.seek(0)
        while len(sample) < SAMPLE and (block := stream.read(SAMPLE * 4) + stream.readline(MAX_ROW_LENGTH)):
            if not block.isascii():
                sample += b"".join(value + b"\n" for value in re.split(rb'[\r\n\t,;"]', block) if not value.isascii())
    return sample


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """Every kind of line end reads as a line feed."""
    try:
        with _open_bytes(path) as stream:
            yield io.TextIOWrapper(stream, "utf_8_sig" if encoding == "utf_8" else encoding)
    except UnicodeError:
        raise DataError(
            f"{shown(path)}, line {_undecodable_line(path, encoding):,}: this is not {encoding.replace('_', '-')} text,"
            f" as the file's start is.\nThe file may be cut off or joined from several. {SAVE_AS_UTF8}"
        ) from None


def _undecodable_line(path: Path, encoding: str) -> int:
    line = 1
    with _open_bytes(path) as stream:
        text = io.TextIOWrapper(stream, encoding, errors="replace")
        while block := text.read(BLOCK):
            before, bad, _ = block.partition("\N{REPLACEMENT CHARACTER}")
            line += before.count("\n")
            if bad:
                break
    return line


def skip_lines(stream: TextIO, lines: int) -> None:
    for _ in range(lines):
        stream.readline()


def records(
    path: Path, stream: TextIO, delimiter: str, line: int = 1, strict: bool = True
) -> Iterator[tuple[int, int, list[str]]]:
    """Each record's first line, its length and its fields. The stream stands at the start of `line`."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_LENGTH))
    first, length = line, 0

    def lines() -> Iterator[str]:
        nonlocal length
        while text := stream.readline(MAX_ROW_LENGTH + 1):
            length += len(text)
            if length > MAX_ROW_LENGTH:
                raise DataError(
                    f"{shown(path)}, line {line:,}: the row is over the limit of {MAX_ROW_LENGTH:,} characters.\n"
                    "Look for a quote that is never closed, or save the table as parquet."
                )
            yield text

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        for fields in reader:
            yield line, length, fields
            line, length = first + reader.line_num, 0
    except csv.Error as error:
        problem = (
            f"a quote opens and is never closed.\n{CUT_OFF}"
            if "end of data" in str(error)
            else 'text follows a closing quote.\nInside quotes, write a quote twice: "a ""b"" c".'
        )
        raise DataError(f"{shown(path)}, line {line:,}: {problem}") from None
