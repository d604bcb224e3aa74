"""Alternating least squares, from `implicit`. The matrix has a row for each user and a column for each item."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse

from engine.errors import DataError
from engine.learners.blas import one_blas_thread
from engine.learners.specs import Als
from engine.sql import identifier, read_parquet
from engine.workspace import Workspace

_SCORES_AT_ONCE = 4_000_000
_PAIRS_AT_ONCE = 8192
USERS_A_UNIT = 4096  # fixed, because a matrix product's rounding depends on how its rows are batched


def memory(model: Als, users: int, items: int, pairs: int) -> int:
    return (users + items) * model.settings.factors * 4 + pairs * 36 + 30 * 10**6


def fit(model: Als, table: str, place: str, workspace: Workspace, folder: Path) -> dict[Path, int]:
    from implicit.cpu.als import AlternatingLeastSquares

    database, user, item = workspace.database, identifier(model.user), identifier(model.item)
    written = {}
    for side, column in (("user", user), ("item", item)):
        ids = f"select distinct {column} as id from ({table}) where {column} is not null"
        numbered = f"select id, (row_number() over (order by id) - 1)::integer as position from ({ids}) order by id"
        written[folder / f"{side}s.parquet"] = database.write(numbered, folder / f"{side}s.parquet")
    users, items = (read_parquet([path]) for path in written)
    weight = f"pairs.{identifier(model.weight)}::float" if model.weight else "1::float"
    pairs = database.arrow(
        f"select users.position, items.position, coalesce(max({weight}), 'nan'), count(*) > 1 from ({table}) as pairs"
        f" join {users} as users on pairs.{user} = users.id join {items} as items on pairs.{item} = items.id"
        " group by 1, 2"
    )
    rows, columns, weights, repeated = (column.to_numpy() for column in pairs.columns)
    if repeated.any() or not (np.isfinite(weights) & (weights > 0)).all():
        raise DataError(f"{place}: {model.train} must have one row for each user and item, with a weight above 0.")
    matrix = scipy.sparse.csr_matrix((weights, (rows, columns)), shape=tuple(written.values()))
    matrix.sort_indices()
    del pairs, rows, columns, weights, repeated

    settings = model.settings
    with one_blas_thread():
        als = AlternatingLeastSquares(
            settings.factors,
            settings.regularization,
            settings.alpha,
            iterations=settings.iterations,
            random_state=settings.seed,
            num_threads=workspace.threads,
        )
        if matrix.nnz:
            als.fit(matrix, show_progress=False, callback=lambda *_: workspace.check())
        else:
            als.user_factors = als.item_factors = np.empty((0, settings.factors), np.float32)
    arrays = {"user_factors": als.user_factors, "item_factors": als.item_factors}
    for name, array in (arrays | {"seen_starts": matrix.indptr, "seen_items": matrix.indices}).items():
        np.save(folder / f"{name}.npy", array)
    return dict.fromkeys([*written, *folder.glob("*.npy")], 0)


def apply(
    model: Als, output: str, files: dict[str, Path], table: str, share: range, workspace: Workspace, folder: Path
) -> dict[Path, int]:
    """Write one of the model's tables. For candidates, `share` says which of the users, in id order."""
    if output == "candidates":
        query, tables = _candidates(model, files, table, share, workspace)
    elif output == "scores":
        query, tables = _scores(model, files, table, workspace)
    else:
        query, tables = _factors(model, files, output.removesuffix("_factors"), workspace)
    path, rows = folder / "part.parquet", 0
    schema = workspace.database.arrow(f"{query} limit 0").schema
    with one_blas_thread(), pq.ParquetWriter(str(path), schema) as writer:
        for result in tables:
            workspace.check()
            writer.write_table(result.cast(writer.schema))
            rows += len(result)
    return {path: rows}


def _load(files: dict[str, Path], name: str) -> np.ndarray:
    return np.load(files[f"{name}.npy"], mmap_mode="r").view(np.ndarray)


def _ids(files: dict[str, Path], side: str) -> str:
    return read_parquet([files[f"{side}s.parquet"]])


def _candidates(
    model: Als, files: dict[str, Path], table: str, share: range, workspace: Workspace
) -> tuple[str, Iterator[pa.Table]]:
    def tables() -> Iterator[pa.Table]:
        wanted = workspace.database.arrow(
            f"select * from {_ids(files, 'user')} where id in (select {identifier(model.user)} from ({table}))"
            f" order by position limit {len(share)} offset {share.start}"
        )
        item_ids = workspace.database.arrow(f"select id from {_ids(files, 'item')} order by position")["id"]
        users, items, starts, seen = (
            _load(files, name) for name in ("user_factors", "item_factors", "seen_starts", "seen_items")
        )
        count, step = min(model.candidates, len(items)), max(16, _SCORES_AT_ONCE // max(1, len(items)))
        for start in range(0, len(wanted), step):
            positions = wanted["position"][start : start + step].to_numpy()
            scores = users[positions] @ items.T
            best = np.empty((len(positions), count), np.int64)
            for row, user in enumerate(positions):
                scores[row, seen[starts[user] : starts[user + 1]]] = -np.inf
                leaders = np.flatnonzero(scores[row] >= np.partition(scores[row], -count)[-count])
                best[row] = leaders[np.argsort(-scores[row, leaders], kind="stable")[:count]]
            top = np.take_along_axis(scores, best, axis=1)
            rows, ranks = np.nonzero(np.isfinite(top))
            columns = [wanted["id"].take(start + rows), item_ids.take(best[rows, ranks]), top[rows, ranks], ranks + 1]
            yield pa.table(columns, [model.user, model.item, "score", "rank"])

    shape = (
        f"select users.id as {identifier(model.user)}, items.id as {identifier(model.item)}, 0::float as score,"
        f" 0 as rank from {_ids(files, 'user')} as users, {_ids(files, 'item')} as items"
    )
    return shape, tables()


def _scores(model: Als, files: dict[str, Path], table: str, workspace: Workspace) -> tuple[str, Iterator[pa.Table]]:
    user, item = identifier(model.user), identifier(model.item)

    def tables() -> Iterator[pa.Table]:
        users, items = _load(files, "user_factors"), _load(files, "item_factors")
        for batch in workspace.database.batches(
            f"select pairs.{user}, pairs.{item}, coalesce(users.position, -1), coalesce(items.position, -1)"
            f" from ({table}) as pairs left join {_ids(files, 'user')} as users on pairs.{user} = users.id"
            f" left join {_ids(files, 'item')} as items on pairs.{item} = items.id"
        ):
            rows, columns = batch.column(2).to_numpy(), batch.column(3).to_numpy()
            unknown, scores = (rows < 0) | (columns < 0), np.zeros(len(batch), np.float32)
            known = np.flatnonzero(~unknown)
            for start in range(0, len(known), _PAIRS_AT_ONCE):
                some = known[start : start + _PAIRS_AT_ONCE]
                scores[some] = np.einsum("ij,ij->i", users[rows[some]], items[columns[some]])
            yield pa.table([*batch.columns[:2], pa.array(scores, mask=unknown)], [model.user, model.item, "score"])

    return f"select {user}, {item}, 0::float as score from ({table})", tables()


def _factors(model: Als, files: dict[str, Path], side: str, workspace: Workspace) -> tuple[str, Iterator[pa.Table]]:
    name = model.user if side == "user" else model.item

    def tables() -> Iterator[pa.Table]:
        factors = _load(files, f"{side}_factors")
        for batch in workspace.database.batches(f"select id, position from {_ids(files, side)}", _PAIRS_AT_ONCE):
            values = pa.FixedSizeListArray.from_arrays(factors[batch.column(1).to_numpy()].ravel(), factors.shape[1])
            yield pa.table([batch.column(0), values], [name, "factors"])

    return f"select id as {identifier(name)}, []::float[] as factors from {_ids(files, side)}", tables()
