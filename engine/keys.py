"""Find repeated keys in a table of any size."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.database import Database
from engine.sql import identifier, identifiers

_WORTH_BITS = 200_000  # rows
_MOST_BITS = 10**9  # DuckDB's limit


@dataclass(frozen=True)
class Repeats:
    example: tuple[str | None, ...]  # the smallest repeated key, as text
    times: int  # how often it appears
    keys: int  # how many keys are repeated


def find_repeats(database: Database, relation: str, key: Sequence[str], rows: int) -> Repeats | None:
    """Look for a repeated key among the `rows` rows of `relation`, which is a table name or a table function."""
    if _numbers_differ(database, relation, key, rows) or _hashes_differ(database, relation, key, rows):
        return None
    as_text = ", ".join(f"{identifier(name)}::varchar" for name in key)
    found = database.rows(
        f"select count(*), count(*) over (), {as_text} from {relation} group by {identifiers(key)}"
        f" having count(*) > 1 order by {identifiers(key)} limit 1"
    )
    return Repeats(found[0][2:], found[0][0], found[0][1]) if found else None


def _numbers_differ(database: Database, relation: str, key: Sequence[str], rows: int) -> bool:
    """Serial numbers, the usual key of a long table, take one bit each and no sort."""
    if len(key) > 1 or rows < _WORTH_BITS:
        return False
    column = identifier(key[0])
    if [*database.columns(f"select {column} from {relation}").values()] not in (["INTEGER"], ["BIGINT"]):
        return False
    low, high = database.rows(f"select min({column}), max({column}) from {relation}")[0]
    if low is None or high - low >= min(64 * rows, 2 * database.memory // database.threads, _MOST_BITS):
        return False
    return database.value(f"select bit_count(bitstring_agg({column}, {low}, {high})) = count(*) from {relation}")


def _hashes_differ(database: Database, relation: str, key: Sequence[str], rows: int) -> bool:
    """Sorted hashes take 8 bytes a row and a fraction of the time of a group by, which is left to settle doubts."""
    import numpy as np

    passes = 1 + rows * 9 // database.memory
    if passes > 8:  # each pass reads the table again, so beyond this a spilling group by is cheaper
        return False
    hashed = f"hash({identifiers(key)})"
    hashes = np.empty(rows, np.uint64)  # pages that stay untouched cost nothing
    for part in range(passes):
        filled = 0
        for batch in database.batches(f"select {hashed} from {relation} where {hashed} % {passes} = {part}"):
            hashes[filled : filled + len(batch)] = batch.column(0).to_numpy()
            filled += len(batch)
        found = hashes[:filled]
        found.sort()
        if (found[1:] == found[:-1]).any():
            return False
    return True
