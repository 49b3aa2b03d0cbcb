"""The files of one result of `discover` or `fit`."""

from collections.abc import Callable
from dataclasses import replace

from symglass.data.writing import encode_csv
from symglass.discovery.result import Result
from symglass.equation.file import to_json
from symglass.exporters.formats import FORMATS
from symglass.manuscript.kit import build_manuscript, render_kit
from symglass.report.explorer import build_explorer
from symglass.report.page import render_page
from symglass.report.rendered_figure import RenderedFigure


def render_result_files(result: Result, wait_for_figures: Callable[[], list[RenderedFigure]]) -> dict[str, str | bytes]:
    """Return each file by its relative path. The files that need no figure are rendered first."""
    front = {f"front/{number}.json": to_json(equation) for number, equation in enumerate(result.front, 1)}
    files = {
        "equation.json": to_json(result.equation),
        **{f"equation{suffix}": render(result.equation, "equation") for suffix, render in FORMATS.values()},
        **front,
        "front.csv": encode_csv(result.front_table().assign(file=list(front))),
    }
    manuscript, explorer = build_manuscript(result.equation, result.data, result.held_out), build_explorer(result)
    figures = wait_for_figures()
    return {
        **files,
        **{f"figures/{figure.name}.pdf": figure.pdf for figure in figures},
        **render_kit(replace(manuscript, figures=figures)),
        "report.html": render_page(
            "report.html", result=result, equation=result.equation, figures=figures, explorer=explorer
        ),
    }
