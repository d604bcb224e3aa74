"""What a piece of SQL reads, according to DuckDB's own parser."""

import copy
import json
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from engine.errors import TaskError
from engine.files import digest, shown
from engine.sql import literal

# The cache could not tell when the results of these change.
_CLOCKS = r"(get_)?current_(local)?(date|time|timestamp)|localtime(stamp)?"
_UNREPEATABLE = re.compile(r"random|uuid(v\d)?|gen_random_uuid|now|today|ago|transaction_timestamp|" + _CLOCKS)
_OUTSIDE = re.compile(r"read_\w+|parquet_scan|query|query_table|glob")
_parser_lock = threading.Lock()

Tree = dict[str, Any]


@dataclass
class Uses:
    """Each name that a query uses, with the line where it first does."""

    tables: dict[str, int] = field(default_factory=dict)
    variables: dict[str, int] = field(default_factory=dict)
    functions: dict[str, int] = field(default_factory=dict)
    digest: str = ""  # blind to comments and layout


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise TaskError(f"{shown(path)}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    if "\0" in text:
        raise TaskError(f"{shown(path)}: this is not UTF-8 text. Save the file as UTF-8.")
    return text


def statements(text: str) -> Iterator[tuple[str, int]]:
    """Each statement with the comments above it and without its semicolon, and the line it starts on."""
    encoded, start, has_tokens = text.encode(), 0, False
    for offset in [*(offset for offset, _ in duckdb.tokenize(text)), len(encoded)]:
        if encoded[offset : offset + 1] in (b";", b""):
            if has_tokens:
                yield encoded[start:offset].decode(), encoded.count(b"\n", 0, start) + 1
            start, has_tokens = offset + 1, False
        else:
            has_tokens = True


def without_header(statement: str) -> str:
    tokens = duckdb.tokenize(statement)
    return statement.encode()[tokens[0][0] :].decode() if tokens else ""


def code_line(statement: str, first_line: int) -> int:
    """The line on which the statement itself starts, below its comments."""
    return first_line + statement.count("\n") - without_header(statement).count("\n")


def explain_error(error: Exception, file: str, text: str, first_line: int = 1) -> str:
    """DuckDB's complaint about `text`, with our file and line in the place of its excerpt."""
    message, _, excerpt = str(error).partition("\nLINE ")
    message = re.sub(r"^[\w ]+ Error: ", "", message.strip())
    line = code_line(text, first_line)
    if number := re.match(r"\d+", excerpt):
        line = first_line + int(number[0]) - 1
    elif (name := re.search(r'"([^"]+)"', message)) and (at := without_header(text).find(name[1])) >= 0:
        line += without_header(text).count("\n", 0, at)
    return f"{file}, line {line}: " + "\n".join(message.splitlines()[:4])


@cache
def _parser() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1})


def _ask_parser(call: str) -> str:
    with _parser_lock:
        return _parser().execute(f"select {call}").fetchall()[0][0]


def syntax_tree(text: str, file: str = "", first_line: int = 1) -> Tree:
    tree = json.loads(_ask_parser(f"json_serialize_sql({literal(text)}, skip_null := true)"))
    if not tree["error"] and len(tree["statements"]) == 1:
        return tree["statements"][0]["node"]
    if tree.get("error_type") == "parser":
        line = first_line + text.count("\n", 0, int(tree.get("position", len(text.rstrip()))))
        raise TaskError(f"{file}, line {line}: {tree['error_message']}.")
    hint = " A pivot must list its values: `on column in (...)`." if re.search(r"(?i)\bpivot\b", text) else ""
    raise TaskError(f"{file}, line {code_line(text, first_line)}: this must be one `select`.{hint}")


def meaning(tree: Tree | list[Tree]) -> str:
    """Equal for trees that differ only in comments and layout."""
    return re.sub(r'"query_location": \d+(, )?', "", json.dumps(tree, sort_keys=True))


def text_of(tree: Tree) -> str | None:
    """SQL for a syntax tree, or None when DuckDB would write SQL that means something else."""
    tree = copy.deepcopy(tree)
    for node in [node for node, _ in walk(tree) if node.get("class") == "CONSTANT"]:
        if node["value"]["type"]["id"] == "DOUBLE":  # 1e3 would come back as the decimal 1000.0
            cast = syntax_tree(f"select {literal(float(node['value']['value']))}")["select_list"][0]
            cast["alias"] = node["alias"]
            node.clear()
            node.update(cast)
    statement = json.dumps({"error": False, "statements": [{"node": tree, "named_param_map": []}]})
    with suppress(TaskError):
        text = _ask_parser(f"json_deserialize_sql({literal(statement)})")
        if meaning(syntax_tree(text)) == meaning(tree):
            return text
    return None


def find_uses(text: str, file: str, first_line: int = 1) -> Uses:
    tree = syntax_tree(text, file, first_line)
    uses = Uses(digest=digest(meaning(tree)))
    encoded = text.encode()

    def line_of(node: Tree) -> int:
        offset = node.get("query_location", len(encoded))
        return first_line + encoded.count(b"\n", 0, offset) if offset < len(encoded) else code_line(text, first_line)

    for node, local_tables in walk(tree):
        if node.get("type") == "BASE_TABLE":
            name = ".".join(filter(None, (node.get(part) for part in ("catalog_name", "schema_name", "table_name"))))
            if name.lower() not in local_tables:
                uses.tables.setdefault(name.lower(), line_of(node))
        elif "function_name" in node or node.get("class") == "COLUMN_REF":
            _note_call(node, uses, file, line_of(node))
        if node.get("type") == "TABLE_FUNCTION" and _OUTSIDE.fullmatch(name := node["function"]["function_name"]):
            place = f"{file}, line {line_of(node)}"
            raise TaskError(f"{place}: {name} hides what is read. Declare a source, and read it by its name.")
        if "method" in node and "sample_size" in node:  # a seed does not help, since the order of rows may vary
            raise TaskError(f"{file}: a sample differs on every run. Filter on `uniform(hash(key))` instead.")
    return uses


def _note_call(node: Tree, uses: Uses, file: str, line: int) -> None:
    is_call = "function_name" in node
    name = (node["function_name"] if is_call else ".".join(node["column_names"])).lower()
    is_age_today = name == "age" and len(node.get("children", ())) == 1
    if is_age_today or (_UNREPEATABLE.fullmatch(name) if is_call else re.fullmatch(_CLOCKS, name)):
        raise TaskError(f"{file}, line {line}: {name} differs on every run. Use a parameter, or `uniform(hash(key))`.")
    if not is_call:
        return
    uses.functions.setdefault(name, line)
    if name == "getvariable":
        variable = (node.get("children") or [{}])[0].get("value", {}).get("value")
        if not isinstance(variable, str):
            raise TaskError(f"{file}, line {line}: getvariable takes a parameter's name in single quotes.")
        uses.variables.setdefault(variable.lower(), line)


def walk(node: Any, local_tables: frozenset[str] = frozenset()) -> Iterator[tuple[Tree, frozenset[str]]]:
    """Every node of a syntax tree, with the names of the common table expressions that it can see."""
    pending = [(node, local_tables)]
    while pending:
        node, visible = pending.pop()
        if isinstance(node, dict):
            for entry in node.get("cte_map", {}).get("map", []):
                pending.append((entry["value"], visible))
                visible |= {entry["key"].lower()}
            if node.get("type") == "RECURSIVE_CTE_NODE":
                name = node["cte_name"].lower()
                pending.append((node["left"], visible))
                node, visible = node | {"left": None}, visible | {name, f"recurring.{name}"}
            yield node, visible
            node = [child for name, child in node.items() if name != "cte_map"]
        pending.extend((child, visible) for child in reversed(node) if child and type(child) in (dict, list))
