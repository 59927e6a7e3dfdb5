"""Renders plots as inline SVG for the report, or to a PNG or SVG file. Importing this loads matplotlib."""

import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import Any

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from seqkit.errors import UserError, listed
from seqkit.files import atomic_write, check_replaceable
from seqkit.notes import note
from seqkit.report.charts import INK, chart_height, draw_chart
from seqkit.report.display_text import label, printable
from seqkit.tasks.plots.kinds import Chart

SUFFIXES = (".png", ".svg")
SIGNATURE = "Drawn by seqkit"
PAGE_INCHES, FILE_INCHES = 4.5, 7.7  # widths; a chart in the report must be legible on a phone
LINE_INCHES = 0.2  # the height of a caption line
EXTRA_FONTS = ("Noto Sans CJK JP", "WenQuanYi Zen Hei", "Arial Unicode MS", "Microsoft YaHei", "Nirmala UI")
STYLE = {
    "svg.fonttype": "none",  # text stays text, so the viewer's fonts show any script
    "svg.hashsalt": "seqkit",
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#b8c0c8",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8ebee",
    "legend.frameon": False,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1,
    "legend.handlelength": 1.2,
    "legend.handletextpad": 0.5,
    "text.color": INK,
    **dict.fromkeys(("axes.labelcolor", "xtick.color", "ytick.color"), "#52606d"),
}
_rc_lock = Lock()


def check_plot_path(path: Path) -> None:
    """Refuses, before any work is done, a path that cannot be written."""
    check_replaceable(path)
    if path.suffix.lower() not in SUFFIXES:
        problem = f"the plot's format is not known from this name. End it with one of {listed(SUFFIXES)}."
        raise UserError(problem, str(path))


def is_seqkit_plot(path: Path) -> bool:
    """Returns whether seqkit drew this file."""
    with path.open("rb") as file:
        return SIGNATURE.encode() in file.read(2048)


def save(plots: Sequence[Chart], path: Path) -> None:
    """Stacks the plots vertically, and writes the file atomically."""
    check_plot_path(path)
    as_png, content = path.suffix.lower() == ".png", BytesIO()
    with _styled() as caught:
        figure = _stacked_figure(plots)
        if as_png:
            _add_fonts(figure)
            FigureCanvasAgg(figure).print_figure(
                content, format="png", dpi=150, metadata={"Software": SIGNATURE}
            )
        else:
            _write_svg(figure, content, SIGNATURE)
    if as_png and any("Glyph" in str(warning.message) for warning in caught):
        note("no font was found for some letters, which show as boxes. An SVG file keeps them.", path)
    with atomic_write(path) as file:
        file.write(content.getvalue())


def as_svg(chart: Chart) -> str:
    """Returns an inline `<svg>` element, without the title and the caption."""
    content = BytesIO()
    with _styled():
        figure = Figure((PAGE_INCHES, chart_height(chart)), layout="constrained")
        draw_chart(chart, figure.add_subplot())
        _write_svg(figure, content)
    svg = content.getvalue().decode()
    return re.sub(r"\n +", "\n", svg[svg.index("<svg") :])


def _stacked_figure(plots: Sequence[Chart]) -> Figure:
    captions = [textwrap.wrap(printable(plot.caption), 105) for plot in plots]
    heights = [chart_height(plot) + 0.6 + LINE_INCHES * len(captions[i]) for i, plot in enumerate(plots)]
    figure = Figure((FILE_INCHES, sum(heights)))
    figure.set_layout_engine("constrained", w_pad=0.1, h_pad=0.07)
    panels = figure.subfigures(len(plots), squeeze=False, height_ratios=heights)[:, 0]
    for plot, caption, panel in zip(plots, captions, panels, strict=True):
        panel.suptitle(label(plot.title, 72), x=0.01, ha="left", size=11, weight="bold")
        if caption:
            panel.supxlabel("\n".join(caption), x=0.01, ha="left", size=9)
        draw_chart(plot, panel.add_subplot())
    return figure


def _write_svg(figure: Figure, content: BytesIO, creator: str | None = None) -> None:
    metadata = {"Creator": creator, "Date": None, "Format": None, "Type": None}
    FigureCanvasSVG(figure).print_figure(content, format="svg", metadata=metadata)


def _add_fonts(figure: Figure) -> None:
    """Adds fallback fonts for the glyphs that DejaVu lacks, since no viewer supplies them in a PNG."""
    installed = [name for name in EXTRA_FONTS if name in fontManager.get_font_names()]
    for text in figure.findobj(matplotlib.text.Text):
        text.set_fontfamily([*text.get_fontfamily(), *installed])


@contextmanager
def _styled() -> Iterator[list[warnings.WarningMessage]]:
    """Applies `STYLE` to the global rcParams, which some settings require, and restores the caller's."""
    settings: Any = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    with _rc_lock, matplotlib.rc_context(settings | STYLE), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield caught
