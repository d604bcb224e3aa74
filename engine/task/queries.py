"""Steps and macros."""

import re
from dataclasses import dataclass
from pathlib import Path

import duckdb

from engine.errors import TaskError
from engine.files import digest, shown
from engine.task.headers import STEP_HEADERS, Header, read_header
from engine.task.parsing import Uses, code_line, find_uses, read_text, statements, without_header

ENGINE_MACROS = Path(__file__).parents[1] / "macros.sql"


@dataclass(frozen=True)
class Macro:
    name: str
    text: str
    file: str
    line: int
    uses: Uses


@dataclass(frozen=True)
class Query:
    name: str
    text: str
    header: Header
    tables: dict[str, str]  # what it reads, through macros too, and the place where it does
    variables: dict[str, str]
    macros: tuple[Macro, ...]  # those it needs, in the order to create them
    digest: str  # covers all that can change its result
    key: tuple[str, ...] = ()
    partition_by: str | None = None
    for_each: tuple[str, str] | None = None  # a table, and a pattern for its columns
    joined: bool = False

    @property
    def file(self) -> str:
        return self.header.file

    @property
    def fitted(self) -> bool:
        return "fitted" in self.header.values

    @property
    def audit_exception(self) -> str | None:
        return self.header.values.get("audit exception")


def read_query(path: Path, macros: dict[str, Macro]) -> Query:
    return parse_query(path.stem.lower(), read_text(path), shown(path), macros)


def parse_query(name: str, text: str, file: str, macros: dict[str, Macro]) -> Query:
    header = read_header(text, file, STEP_HEADERS)
    found = list(statements(text))
    if len(found) != 1 or found[0][1] != 1:
        line = code_line(*found[-1]) if found else 1
        raise TaskError(f"{file}, line {line}: a step is one `select`, and this file holds {len(found)} statements.")
    uses = find_uses(text, file)  # of the whole file, since the tokenizer stops in silence at an open quote
    text = found[0][0].rstrip()
    needed = _macros_used(uses, macros)
    users = [*((macro.file, macro.uses) for macro in needed), (file, uses)]
    tables = {table: f"{at}, line {line}" for at, used in users for table, line in used.tables.items()}
    variables = {variable: f"{at}, line {line}" for at, used in users for variable, line in used.variables.items()}

    key, partition_by, for_each = header.names("key"), header.names("partition by"), _for_each(header)
    joined = header.choice("combine", "stack", "join") == "join"
    if len(partition_by) > 1:
        raise TaskError(f'{header.place("partition by")}: "partition by" takes one column. Keep the finest.')
    if partition_by and for_each:
        raise TaskError(f'{header.place("partition by")}: "for each column" divides this step already. Keep one.')
    if joined and not (for_each and key):
        raise TaskError(f'{header.place("combine")}: "combine: join" needs "for each column" and "key".')
    if for_each:
        tables.setdefault(for_each[0], header.place("for each column"))
        variables.pop("column", None)
    whole = digest(uses.digest, [macro.uses.digest for macro in needed], key, for_each, joined)
    slicing = partition_by[0] if partition_by else None
    return Query(name, text, header, tables, variables, needed, whole, key, slicing, for_each, joined)


def _for_each(header: Header) -> tuple[str, str] | None:
    if "for each column" not in header.values:
        return None
    table, _, pattern = header.values["for each column"].partition(".")
    if not pattern:
        raise TaskError(f"{header.place('for each column')}: name a table and its columns, as in train.var_*")
    return table.lower(), pattern


def _macros_used(uses: Uses, macros: dict[str, Macro]) -> tuple[Macro, ...]:
    wanted, needed = set(uses.functions), []
    for macro in reversed(macros.values()):  # a macro can call only those above it
        if macro.name in wanted:
            needed.append(macro)
            wanted |= set(macro.uses.functions)
    return tuple(reversed(needed))


def read_macros(*paths: Path) -> dict[str, Macro]:
    macros: dict[str, Macro] = {}
    for path in paths:
        for statement, first_line in statements(read_text(path)):
            macro = _parse_macro(without_header(statement), shown(path), code_line(statement, first_line))
            if macro.name in macros:
                raise TaskError(f'{macro.file}, line {macro.line}: the macro "{macro.name}" exists already. Rename it.')
            macros[macro.name] = macro
    return macros


def _parse_macro(text: str, file: str, line: int) -> Macro:
    opening = re.match(r"(?i)create\s+(?:or\s+replace\s+)?(?:macro|function)\s+(\w+)\s*\(", text)
    encoded, depth = text.encode(), 0
    for offset, _ in duckdb.tokenize(text) if opening else ():
        depth += {b"(": 1, b")": -1}.get(encoded[offset : offset + 1], 0)
        if opening and depth == 0 and (body := re.match(rb"(?i)as\b\s*(table\b)?", encoded[offset:])):
            signature, rest = encoded[: offset + body.end()].decode(), encoded[offset + body.end() :].decode()
            uses = find_uses(rest if body[1] else f"select {rest}", file, line + signature.count("\n"))
            uses.digest = digest(signature, uses.digest)
            return Macro(opening[1].lower(), text.rstrip(), file, line, uses)
    raise TaskError(f"{file}, line {line}: expected `create macro name(arguments) as ...`.")
