"""Assembling a manuscript from an equation and its data, and rendering the files of the kit."""

from dataclasses import replace

from symglass.core.arrays import FloatArray
from symglass.data.dataset import Dataset
from symglass.equation.model import Equation
from symglass.manuscript.data_section import build_data_section
from symglass.manuscript.document import Manuscript
from symglass.manuscript.equation_section import build_equation_section, describe_target
from symglass.manuscript.latex import render_latex_files
from symglass.manuscript.methods import build_methods_section
from symglass.manuscript.notation import Notation
from symglass.manuscript.references import list_references
from symglass.manuscript.supplement import SUPPLEMENT_NAME, encode_literature_supplement, encode_supplement
from symglass.manuscript.word import render_word_file

KIT_DIRECTORY = "manuscript"


def build_manuscript(equation: Equation, dataset: Dataset, held_out: FloatArray | None = None) -> Manuscript:
    """Return the manuscript, without figures, of `equation` fitted to `dataset`. `held_out` is as in `Result`."""
    return Manuscript(
        title=t"Equation for {describe_target(equation, Notation(equation))}",
        label_prefix=equation.target.name,
        equation=build_equation_section(equation, dataset.glasses),
        methods=build_methods_section(equation, dataset),
        data=build_data_section(equation, dataset),
        figures=(),
        supplements={
            SUPPLEMENT_NAME: encode_supplement(equation, dataset, held_out),
            **encode_literature_supplement(equation),
        },
    )


def render_kit(manuscript: Manuscript) -> dict[str, str | bytes]:
    """Return the files of the kit by their paths in an output directory. The methods end with the cited works."""
    reference_list = list_references([*manuscript.methods, *manuscript.equation, *manuscript.data])
    manuscript = replace(manuscript, methods=[*manuscript.methods, *reference_list])
    files: dict[str, str | bytes] = {**render_latex_files(manuscript), "manuscript.docx": render_word_file(manuscript)}
    for figure in manuscript.figures:
        files |= {f"{figure.name}.pdf": figure.pdf, f"{figure.name}.png": figure.png}
    return {f"{KIT_DIRECTORY}/{name}": content for name, content in (files | dict(manuscript.supplements)).items()}
