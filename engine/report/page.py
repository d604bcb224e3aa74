"""One self-contained HTML page about a task. The template escapes everything that it is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from engine.evaluate.diagnostics import Curve, ModelInsight
from engine.report import charts
from engine.report.blocks import as_html

if TYPE_CHECKING:
    from engine.results import Validation

_FEATURES_SHOWN = 15
_LARGE_DRIFT = 0.25  # the usual reading of a population stability index


@dataclass(frozen=True)
class PageStep:
    name: str
    kind: str
    purpose: str
    text: str  # its SQL, or a model's declaration
    reads: tuple[str, ...]
    rows: int | None  # over all its folds
    seconds: float
    copies: int


def render(
    description: str, validation: "Validation", curve: Curve, models: Sequence[ModelInsight], steps: Sequence[PageStep]
) -> str:
    metric = next(iter(validation.scores))
    scores = {validation.name: validation.scores[metric]} | {
        rival.name: rival.scores[metric] for rival in validation.rivals
    }
    with charts.styled():
        values, errors = (
            {name: score.value for name, score in scores.items()},
            [s.standard_error for s in scores.values()],
        )
        colours = [charts.BLUE] + [charts.GREY] * (len(scores) - 1)
        score_charts = {metric: charts.bars(metric, values, ".4f", errors, colours)}
        if validation.recall:
            score_charts["Candidate recall"] = charts.bars("Candidate recall", validation.recall, ".1%")
        score_charts[curve.title] = charts.curve(curve)
        model_charts = {model.name: _model_charts(model) for model in models}
        graph = charts.graph({step.name: step.reads for step in steps}, {step.name: step.kind for step in steps})
    templates = Environment(loader=PackageLoader("engine.report", "."), autoescape=True, undefined=StrictUndefined)
    return templates.get_template("page.html").render(
        name=validation.name,
        description=description,
        metric=metric,
        headline=validation.scores[metric],
        passed=validation.ok,
        scores=as_html(validation.score_blocks()),
        audit=as_html(validation.audit_blocks()),
        notes=validation.run.notes,
        score_charts=score_charts,
        model_charts=model_charts,
        graph=graph,
        steps=steps,
    )


def _model_charts(model: ModelInsight) -> dict[str, str]:
    importances, drift = (dict(islice(values.items(), _FEATURES_SHOWN)) for values in (model.importances, model.drift))
    found = {"Feature importance": charts.bars("Feature importance", importances, ".1%")}
    if drift:
        colours = [charts.ORANGE if value > _LARGE_DRIFT else charts.GREY for value in drift.values()]
        found["Drift"] = charts.bars("Drift from training to scoring rows", drift, ".3f", colours=colours)
    return found
