"""Collection of the evidence for a table's composition basis from outside the composition columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from symglass.chemistry.formulas import is_formula, normalize_text
from symglass.core.arrays import FloatArray
from symglass.core.options import Basis
from symglass.data.headers import Header, find_bases, translate_bases
from symglass.data.raw_table import SAMPLE_ROW_COUNT, RawTable

_BASIS_WORD = r"(?:wt|w/w|m/m|weight|mass|mole?|molar)\b"
_SUBSTANCE = r"(?:of )?[A-Z][a-z]?(?:[\dA-Z]|\b)"
_ALTERNATIVE_SPELLING = re.compile(
    r"(?i)(?:%|per ?cent(?:age)?s?) ?by (weight|mass|mol)e?\b|\b(weight|mass|mol)e? (?:percentages?|per cent)"
    r"|(?:% ?)?\(?\b(?:w/w|m/m)\b\)?(?: ?%)?"
)
_CLAUSE_BOUNDARY = re.compile(rf";|\.\s+(?=[A-Z])|(?<=%)(?!\s*(?:(?i:{_BASIS_WORD})|{_SUBSTANCE}))")
_COMPOSITION_WORD = re.compile(r"(?i)composition|oxide|component|constituent|batch|analys[ei]|nominal")
_GLASS_WORD = re.compile(r"(?i)glass|melt|sample")
_PROPERTY_WORD = re.compile(
    r"(?i)\b(?:loss|gain|change|solub|uptake|yield|crystal|phase|leach|release|retention|dissol|moisture|water|loi\b"
    r"|loading|residue|predicted)"
)
# An amount of one substance, as in "1 wt% Er2O3", or the basis before a conversion.
_INDIRECT_MENTION = re.compile(rf"\d ?(?:wt|weight|mass|mol|at)\.? ?% ?{_SUBSTANCE}|(?i:\bfrom (?:wt|mol))")
# A header of only these words names the rows or the entire composition, so its unit is the composition basis.
_LABEL_HEADER = re.compile(
    r"(?i)(?:[\W\d_]|(?:glass|sample|specimen|melt|batch|run|series|name|code|label|id|no|nr|number|composition|oxide"
    r"|component|element|nominal|total|sum|other|unit|in|of)(?:es(?<=sses)|s(?!ample|pecimen|eries|um))?)*+"
)
_BASIS_CELL = re.compile(rf"(?i)\W*(?:in )?(?:{_BASIS_WORD}|at\b(?=\W*%))\W*(?:pct|percent|fractions?)?\W*")
_TOTAL_HEADER = re.compile(r"(?i)(?:oxides?|analytical)?(?:totals?|sum|summe|σ|∑)(?:(?:of)?oxides?)?:?")


class BasisMention(NamedTuple):
    basis: Basis
    location: str  # for an error message
    is_statement: bool  # False if the basis may be that of a property or of one substance
    column_index: int | None = None  # set if the mention is in the cells of a column


@dataclass(frozen=True)
class BasisEvidence:
    mentions: tuple[BasisMention, ...] = ()
    totals: FloatArray | None = None  # the values of the Total column


def collect_basis_evidence(table: RawTable) -> BasisEvidence:
    if table.provenance.is_bundled:
        return BasisEvidence((BasisMention("mol", "SciGlass", True),))
    mentions = [mention for text in table.annotations for mention in _parse_text(text, f"'{text[:60]}'")]
    mentions += _parse_text(table.sheet_name, f"the sheet name '{table.sheet_name}'")
    total_index = None
    for index, header in enumerate(table.headers):
        mentions += (*_parse_header(table, index), *_parse_cells(table, index))
        if _TOTAL_HEADER.fullmatch(header.substance):
            total_index = index
    return BasisEvidence(tuple(mentions), None if total_index is None else table.parse_numbers(total_index).values)


def _normalize_basis(text: str) -> str:
    """Replace spellings such as `% by weight` and `w/w` with one that `find_bases` recognizes."""
    text = _ALTERNATIVE_SPELLING.sub(lambda match: f" {match[1] or match[2] or 'wt'}%", normalize_text(text))
    return translate_bases(text)


def _parse_text(text: str, location: str) -> Iterator[BasisMention]:
    """Yield the bases in free text, except those that are the unit of a property."""
    for clause in _CLAUSE_BOUNDARY.split(_normalize_basis(text)):
        has_composition, has_property = _COMPOSITION_WORD.search(clause), _PROPERTY_WORD.search(clause)
        if has_property and not (has_composition or _GLASS_WORD.search(clause)):
            continue
        is_statement = not (has_property or _INDIRECT_MENTION.search(clause))
        yield from (BasisMention(basis, location, is_statement) for basis in sorted(find_bases(f" {clause}")))


def _parse_header(table: RawTable, index: int) -> Iterator[BasisMention]:
    """Yield the basis in the header at `index`, unless it is the unit of that column's own numbers."""
    text = table.headers[index].text
    header, location = Header(_normalize_basis(f" {text}")), f"the header '{text}'"
    if not header.basis or (is_formula(header.substance) and header.substance not in ("No", "NO")):
        return
    if _LABEL_HEADER.fullmatch(header.substance):
        # Numbers under a bare "wt%" may be the amount of a dopant, unless they are the row labels.
        yield BasisMention(header.basis, location, bool(header.substance) or not index or not table.is_numeric(index))
    elif not table.is_numeric(index):
        # A blank column is a note beside the header row, or a property that has no measurements.
        is_note = _COMPOSITION_WORD.search(text) or re.search(r"(?i)\b(?:all|values|in)\b", text)
        if is_note or not table.find_blank_cells(index).all():
            yield from _parse_text(text, location)


def _parse_cells(table: RawTable, index: int) -> Iterator[BasisMention]:
    """Yield the bases in the cells of the column at `index`. A column that contains only bases is a statement."""
    column, header_text = table.cells.iloc[:, index], table.headers[index].text
    if pd.api.types.is_numeric_dtype(column.dtype) or _PROPERTY_WORD.search(header_text):
        return
    sample = column.iloc[:SAMPLE_ROW_COUNT].unique().tolist()
    if not re.search("(?i)w|m|at|[%/]", " ".join(cell for cell in sample if isinstance(cell, str))):
        return
    texts = [_normalize_basis(text).strip() for text in pd.unique(table.read_texts(index)) if text]
    location = f"the column '{header_text}'"
    if not all(map(_BASIS_CELL.fullmatch, texts)):
        mentions = (mention for text in texts if find_bases(text) for mention in _parse_text(text, location))
        bases = {mention.basis for mention in mentions if mention.is_statement}
        # A cell in a column with no header is a note on the table, and any other describes only its row.
        yield from (BasisMention(basis, location, not header_text, index) for basis in sorted(bases))
        return
    has_property = any(_PROPERTY_WORD.search(header.text) and header.name == header.text for header in table.headers)
    is_statement = not has_property or bool(re.search("(?i)basis|comp", header_text))
    bases = {"mol" if re.search("(?i)mol|at", text) else "wt" for text in texts}
    yield from (BasisMention(basis, location, is_statement, index) for basis in sorted(bases))
