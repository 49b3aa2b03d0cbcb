"""The functions that a `Worker` runs to draw a result's figures. The process that submits them loads no Matplotlib."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from symglass.analysis.uncertainty import UncertaintyBands
    from symglass.discovery.result import Result
    from symglass.report.rendered_figure import RenderedFigure


def preload_figures() -> None:
    """Import the plotting code, and load the backends, fonts and mathtext parser by rendering a small figure."""
    from symglass.report import figures, style  # noqa: F401

    with style.use_journal_style():
        axes = style.create_figure(1, 1).subplots()
        axes.set(xticks=[], yticks=[])
        axes.set_xlabel("$x$", parse_math=True)
        style.render_figure("", "", axes.figure)


def render_band_figure(bands: UncertaintyBands) -> RenderedFigure:
    from symglass.report.uncertainty_figures import band_figure

    return band_figure(bands)


def render_result_figures(result: Result) -> list[RenderedFigure]:
    from symglass.report.figures import plot_result

    return plot_result(result)
