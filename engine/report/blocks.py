"""A result is a list of paragraphs and grids, which shows the same in a terminal, a notebook and a page."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape


@dataclass(frozen=True)
class Grid:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: tuple[int, ...] = ()  # columns that align to the right


Block = str | Grid


def printable(text: str) -> str:
    """Values from users' files must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def as_text(blocks: Sequence[Block]) -> str:
    text = "\n".join(block if isinstance(block, str) else f"\n{_grid_text(block)}\n" for block in blocks)
    return printable(text.replace("\n\n\n", "\n\n").strip("\n"))


def _grid_text(grid: Grid) -> str:
    lines = [grid.headings, *grid.rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(widths[index]) if index in grid.numeric else cell.ljust(widths[index])
            for index, cell in enumerate(line)
        ).rstrip()
        for line in lines
    )


def as_html(blocks: Sequence[Block]) -> str:
    paragraph = '<p style="white-space: pre-wrap">{}</p>'
    return "\n".join(
        paragraph.format(escape(block)) if isinstance(block, str) else _grid_html(block) for block in blocks
    )


def _grid_html(grid: Grid) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        sides = ["right" if index in grid.numeric else "left" for index in range(len(cells))]
        shown = (f'<{tag} style="text-align: {sides[i]}">{escape(cell)}</{tag}>' for i, cell in enumerate(cells))
        return f"<tr>{''.join(shown)}</tr>"

    body = "".join(line("td", row) for row in grid.rows)
    return f"<table><thead>{line('th', grid.headings)}</thead><tbody>{body}</tbody></table>"
