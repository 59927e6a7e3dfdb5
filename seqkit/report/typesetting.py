"""Tables and tokens in a plot file, on a grid of letters. The page sets them as HTML, which can reflow."""

from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from seqkit.report.charts import BLUE, GREY, INK, ORANGE, RED
from seqkit.report.display_text import label, width, wrapped
from seqkit.tasks.plots.kinds import Texts, Tokens

CELLS = 96  # in a line
LINE_INCHES = 0.2
GAP = 2


@dataclass(frozen=True)
class Piece:
    text: str
    cell: float
    line: float
    colour: str = INK
    weight: float = 0.0


def typeset(plot: Texts | Tokens) -> list[Piece]:
    return _table(plot) if isinstance(plot, Texts) else _tokens(plot)


def lines_of(pieces: list[Piece]) -> float:
    return max((piece.line for piece in pieces), default=0) + 1


def draw_pieces(pieces: list[Piece], axes: Axes) -> None:
    axes.set(xlim=(0, CELLS), ylim=(lines_of(pieces) - 0.5, -0.5))
    axes.set_axis_off()
    for piece in pieces:
        shade = to_rgba(BLUE if piece.weight > 0 else ORANGE, 0.55 * min(abs(piece.weight), 1))
        box = {"fc": shade, "lw": 0, "pad": 1.5} if piece.weight else None
        text = axes.text(
            piece.cell, piece.line + 0.25, piece.text, c=piece.colour, family="monospace", bbox=box
        )
        text.set(size=9, in_layout=False)


def _table(table: Texts) -> list[Piece]:
    rows = [table.header, *table.rows]
    widths = [max(2, *(min(width(cell), CELLS) for cell in column)) for column in zip(*rows, strict=True)]
    while sum(widths) + GAP * (len(widths) - 1) > CELLS and max(widths) > 2:
        widths[widths.index(max(widths))] -= 1
    pieces, top = [], 0.0
    for number, row in enumerate(rows):
        cells = [wrapped(cell, widest) for cell, widest in zip(row, widths, strict=True)]
        for column, lines in enumerate(cells):
            left = sum(widths[:column]) + GAP * column
            pieces += [Piece(line, left, top + at, INK if number else GREY) for at, line in enumerate(lines)]
        top += max(map(len, cells)) + 0.4
    return pieces


def _tokens(plot: Tokens) -> list[Piece]:
    pieces, top = [], 0.0
    for sentence in plot.sentences:
        depth = 1.2 + any(token.tag for token in sentence) + any(token.true_tag for token in sentence)
        left = 0
        for token in sentence:
            text, tag, true_tag = (label(one, 30) for one in (token.text, token.tag, token.true_tag))
            room = max(map(width, (text, tag, true_tag)))
            if left + room > CELLS:
                left, top = 0, top + depth
            pieces += [
                Piece(text, left, top, weight=token.weight),
                Piece(tag, left, top + 1, RED if true_tag else BLUE),
                Piece(true_tag, left, top + 2, GREY),
            ]
            left += room + 1
        top += depth + 0.6
    return [piece for piece in pieces if piece.text]
