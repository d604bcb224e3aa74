"""The report's pictures, each as the address of an inline SVG image."""

import base64
import io
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from engine.evaluate.diagnostics import Curve
from engine.report.blocks import printable

BLUE, GREY, ORANGE = "#2563a8", "#9aa5b1", "#d9822b"
_FILLS = {"source": "#e4e7eb", "fit": "#fde3c4", "apply": "#fdf1e0"}
_STYLE: Any = {
    "svg.fonttype": "none",  # the browser sets the text, in any script
    "text.parse_math": False,  # a $ in a column's name is a $
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _inline(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _short(name: str, length: int = 36) -> str:
    name = printable(name)
    return name if len(name) <= length else f"{name[: length - 1]}…"


def bars(
    title: str,
    values: Mapping[str, float],
    form: str,
    errors: Sequence[float] | None = None,
    colours: Sequence[str] | str = BLUE,
) -> str:
    figure = Figure(figsize=(5.6, 0.9 + 0.24 * len(values)), layout="constrained")
    axes = figure.subplots()
    drawn = axes.barh(range(len(values)), list(values.values()), xerr=errors, color=colours, ecolor="#52606d")
    axes.bar_label(drawn, [format(value, form) for value in values.values()], padding=3)
    axes.set_yticks(range(len(values)), [_short(name) for name in values])
    axes.set(title=_short(title, 60), xticks=[], ylim=(len(values) - 0.4, -0.6))
    axes.spines["bottom"].set_visible(False)
    axes.margins(x=0.18)
    return _inline(figure)


def curve(shown: Curve) -> str:
    figure = Figure(figsize=(5.6, 3.2), layout="constrained")
    axes = figure.subplots()
    xs, ys = [x for x, _ in shown.points], [y for _, y in shown.points]
    axes.plot(xs, ys, color=BLUE, marker="o" if len(xs) <= 30 else None, markersize=3)
    if shown.diagonal:
        axes.plot([min(xs), max(xs)], [min(xs), max(xs)], color=GREY, linestyle="--", linewidth=1)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(title=shown.title, xlabel=shown.x_label, ylabel=shown.y_label)
    return _inline(figure)


def graph(reads: Mapping[str, Sequence[str]], kinds: Mapping[str, str]) -> str:
    """Tables in layers, each below all that it reads. `reads` is in building order."""
    depths: dict[str, int] = {}
    layers: dict[int, list[str]] = defaultdict(list)
    for name, inputs in reads.items():
        depths[name] = max((depths[read] + 1 for read in inputs if read in depths), default=0)
        layers[depths[name]].append(name)
    places: dict[str, tuple[float, int]] = {}
    for depth, names in sorted(layers.items()):
        above = {name: [places[read][0] for read in reads[name] if read in places] or [0.5] for name in names}
        for position, name in enumerate(sorted(names, key=lambda name: sum(above[name]) / len(above[name]))):
            places[name] = (position + 0.5) / len(names), -depth
    figure = Figure(figsize=(max(11.2, 1.5 * max(map(len, layers.values()))), 0.3 + 0.5 * len(layers)))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(0.4 - len(layers), 0.6))
    axes.set_axis_off()
    for name, (x, y) in places.items():
        for above_x, above_y in (places[read] for read in reads[name] if read in places):
            axes.plot([above_x, x], [above_y - 0.17, y + 0.17], color=GREY, linewidth=0.6, alpha=0.7)
        box = {"boxstyle": "round,pad=0.3", "facecolor": _FILLS.get(kinds[name], "#dcebfa"), "edgecolor": GREY}
        axes.text(x, y, _short(name, 26), ha="center", va="center", bbox=box, fontsize=8)
    return _inline(figure)
