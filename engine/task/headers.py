"""The opening comment of a statement: its purpose, and `name: value` lines."""

import re
from dataclasses import dataclass
from difflib import get_close_matches

from engine.errors import TaskError

STEP_HEADERS = ("key", "partition by", "for each column", "combine", "fitted", "audit exception")
SOURCE_HEADERS = (
    "optional",
    "optional columns",
    "date order",
    "decimal mark",
    "encoding",
    "known at",
    "outcomes",
    "outcomes known at",
    "audit exception",
)
_FLAGS = ("fitted", "optional")
_NAME = r'\s*(?:"((?:[^"]|"")+)"|([^,"]*[^,"\s]))\s*'


@dataclass(frozen=True)
class Header:
    file: str
    purpose: str
    values: dict[str, str]
    lines: dict[str, int]

    def place(self, name: str) -> str:
        return f"{self.file}, line {self.lines.get(name, 1)}"

    def names(self, name: str) -> tuple[str, ...]:
        """A list of column names, each bare or in double quotes."""
        if name not in self.values:
            return ()
        if not re.fullmatch(f"{_NAME}(?:,{_NAME})*", self.values[name]):
            raise TaskError(f'{self.place(name)}: "{name}" takes column names with commas between them.')
        return tuple(quoted.replace('""', '"') or bare for quoted, bare in re.findall(_NAME, self.values[name]))

    def choice(self, name: str, *choices: str) -> str | None:
        value = self.values.get(name)
        if value is not None and value not in choices:
            raise TaskError(f'{self.place(name)}: "{name}" is "{value}". Write {" or ".join(choices)}.')
        return value


def read_header(text: str, file: str, allowed: tuple[str, ...], first_line: int = 1) -> Header:
    purpose: list[str] = []
    values: dict[str, str] = {}
    lines: dict[str, int] = {}
    latest = None
    is_opening = True
    for number, line in enumerate(text.split("\n"), first_line):
        if not line.lstrip().startswith("--"):
            is_opening &= not line.strip()
            continue
        comment = line.strip()[2:]
        if not is_opening:
            if comment.partition(":")[0].strip() in allowed:
                raise TaskError(f"{file}, line {number}: a header counts only in the opening `--` lines. Move it up.")
            continue
        if latest and comment.startswith("  "):  # an indented line continues the one above
            values[latest] += " " + comment.strip()
            continue
        latest = _header_name(comment, allowed, f"{file}, line {number}")
        if latest is None:
            purpose.append(comment.strip())
        elif latest in values:
            raise TaskError(f'{file}, line {number}: "{latest}" is given twice. Keep one.')
        else:
            values[latest], lines[latest] = comment.partition(":")[2].strip(), number
    return Header(file, " ".join(filter(None, purpose)), values, lines)


def _header_name(comment: str, allowed: tuple[str, ...], place: str) -> str | None:
    """Which header a comment line is, if any. A near miss is refused: it would switch a guard off in silence."""
    word, colon, value = (part.strip() for part in comment.lower().partition(":"))
    if word in allowed and (colon or word in _FLAGS):
        if word in _FLAGS and colon:
            raise TaskError(f'{place}: "{word}" takes no value. Write it alone on its line.')
        if word not in _FLAGS and not value:
            raise TaskError(f'{place}: "{word}" needs a value after the colon.')
        return word
    if found := re.fullmatch(r"(key|partition by|outcomes|known at) \w+(, ?\w+)*", word + colon):
        raise TaskError(f'{place}: write a colon after "{found[1]}".')
    if colon and word in STEP_HEADERS + SOURCE_HEADERS:
        raise TaskError(f'{place}: "{word}" does not apply here. Choose from: {", ".join(allowed)}.')
    if close := get_close_matches(word, allowed if colon else set(allowed) & set(_FLAGS), n=1, cutoff=0.8):
        raise TaskError(f'{place}: "{word}" is not a header. Did you mean "{close[0]}"?')
    return None
