"""What a task may declare about a model, and the tables that follow from it."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt

Columns = dict[str, str]  # name to DuckDB type
Objective = Literal["binary", "probability", "multiclass", "ranking", "regression"]

_OBJECTIVES: dict[Objective, tuple[str, ...]] = {
    "binary": ("binary", "binary:logistic", "binary:logitraw"),
    "probability": ("cross_entropy", "xentropy", "reg:logistic"),
    "multiclass": ("multiclass", "softmax", "multiclassova", "multi:softprob"),
    "ranking": ("lambdarank", "rank_xendcg", "rank:ndcg", "rank:pairwise", "rank:map"),
}


class Declared(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)


def matching(names: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """The names that fit any pattern, in which only * is special."""
    expression = "|".join(".*".join(map(re.escape, pattern.split("*"))) for pattern in patterns)
    return [name for name in names if re.fullmatch(expression, name, re.IGNORECASE | re.DOTALL)]


class Supervised(Declared):
    learner: Literal["lightgbm", "xgboost", "linear"]
    train: str
    score: str
    label: str = "label"
    features: list[str] = Field(default=["*"])
    ignore: list[str] = Field(default=[])
    categorical: list[str] = Field(default=[])
    weight: str | None = None
    query: str | None = None
    group: str | None = None
    fold: str | None = None
    as_of: str | None = None
    seeds: PositiveInt = 1
    early_stopping: PositiveInt | None = None
    max_rows: PositiveInt | None = None
    settings: dict[str, Any] = Field(default={})

    @property
    def objective(self) -> Objective:
        name = self.settings.get("objective", "binary")
        return next((kind for kind, names in _OBJECTIVES.items() if name in names), "regression")

    @property
    def outputs(self) -> dict[str, str | None]:
        """Each table that the model yields, and the table that is read to make it."""
        return {"scores": self.score, "importances": None, "reasons": self.score}

    def pick_features(self, columns: Iterable[str], key: Iterable[str]) -> list[str]:
        roles = {self.label, self.weight, self.query, self.group, self.fold, self.as_of, *key}
        named = set(self.features) - {self.label}
        chosen = [name for name in matching(columns, self.features) if name not in roles or name in named]
        ignored = set(matching(chosen, self.ignore))
        return [name for name in chosen if name not in ignored]

    def carried(self, columns: Iterable[str], key: Iterable[str]) -> list[str]:
        """The columns of the scored table that come back beside its scores."""
        return list(dict.fromkeys([*key, *(name for name in (self.group, self.fold) if name and name in columns)]))


class AlsSettings(Declared):
    factors: PositiveInt = 64
    alpha: PositiveFloat = 10.0
    regularization: NonNegativeFloat = 20.0
    iterations: PositiveInt = 6
    seed: int = 0


class Als(Declared):
    learner: Literal["als"]
    train: str
    user: str
    item: str
    weight: str | None = None
    recommend: str | None = None
    candidates: PositiveInt = 100
    score: str | None = None
    settings: AlsSettings = Field(default_factory=AlsSettings)

    @property
    def outputs(self) -> dict[str, str | None]:
        asked = {"candidates": self.recommend, "scores": self.score}
        return {"user_factors": None, "item_factors": None} | {name: read for name, read in asked.items() if read}


Model = Annotated[Supervised | Als, Field(discriminator="learner")]
SCORING_OPTIONS = {"score", "recommend", "candidates"}  # a change to these needs no new fit


def output_key(model: Supervised | Als, output: str, scored_key: tuple[str, ...]) -> tuple[str, ...]:
    if isinstance(model, Als):
        return {"user_factors": (model.user,), "item_factors": (model.item,)}.get(output, (model.user, model.item))
    return {"scores": scored_key, "importances": ("feature",), "reasons": (*scored_key, "position")}[output]


def output_columns(model: Supervised | Als, output: str, read: Columns, key: tuple[str, ...]) -> Columns:
    """The columns of one of a model's tables. `read` is the scored table, or for ALS the training table."""
    if isinstance(model, Als):
        own = {"candidates": {"score": "FLOAT", "rank": "INTEGER"}, "scores": {"score": "FLOAT"}}
        return {name: read[name] for name in output_key(model, output, key)} | own.get(output, {"factors": "FLOAT[]"})
    if output == "importances":
        return {"feature": "VARCHAR", "importance": "DOUBLE"}
    carried = {name: read[name] for name in model.carried(read, key)}
    if output == "reasons":
        return carried | {"position": "INTEGER", "feature": "VARCHAR", "value": "VARCHAR", "contribution": "DOUBLE"}
    classes = {"prediction": "VARCHAR", "probabilities": "MAP(VARCHAR, DOUBLE)"}
    return carried | {"score": "DOUBLE"} | (classes if model.objective == "multiclass" else {})
