"""The document model, which the LaTeX and Word writers share. A `str` in it is always plain text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from string.templatelib import Interpolation, Template
from typing import NamedTuple, Protocol


@dataclass(frozen=True)
class Math:
    latex: str  # for math mode
    mathml: str  # a sequence of presentation elements


@dataclass(frozen=True)
class CrossReference:
    """Prints the number of the table or equation with this `label`, as "Table 2" or "Eq. (1)"."""

    label: str


@dataclass(frozen=True)
class Number:
    """A table cell that is aligned as a number. `value` and `error` are decimal strings."""

    value: str
    error: str = ""
    exponent: int = 0  # the power of ten of both `value` and `error`
    marker: str = ""  # "*", "†", "‡" or "§", which the table's note explains
    is_concise: bool = False  # `error` is in units of the last digit, and is printed as in 1.23(4)


type Span = str | Math | CrossReference
type Text = Span | Template | tuple[Text, ...]  # the interpolations of a t-string may be `Text`
type Cell = Text | Number


@dataclass(frozen=True)
class Paragraph:
    text: Text
    is_continuation: bool = False  # True for the text that continues a sentence after an equation


@dataclass(frozen=True)
class DisplayEquation:
    label: str
    lines: Sequence[Math]


@dataclass(frozen=True)
class Table:
    """The writers split a table that is too wide or too long, and repeat its first column in each part."""

    label: str
    caption: Text
    header: Sequence[Text]
    rows: Sequence[Sequence[Cell]]
    note: Text = ""
    units: Sequence[Text] = ()  # an optional second header row


class TableColumn(NamedTuple):
    header: Text
    unit: str
    cells: Sequence[Cell]


class Figure(Protocol):
    """A rendered figure, such as `report.rendered_figure.RenderedFigure`."""

    @property
    def name(self) -> str: ...
    @property
    def caption(self) -> str: ...
    @property
    def png(self) -> bytes: ...
    @property
    def pdf(self) -> bytes: ...
    @property
    def is_wide(self) -> bool: ...


type Block = Paragraph | DisplayEquation | Table


@dataclass(frozen=True)
class Manuscript:
    """`equation`, `methods` and `data` each become a LaTeX fragment, so a cross-reference must stay in its section."""

    title: Text
    label_prefix: str  # keeps the LaTeX labels of several kits distinct in one paper
    equation: Sequence[Block]
    methods: Sequence[Block]
    data: Sequence[Block]
    figures: Sequence[Figure] = ()
    supplements: Mapping[str, bytes] = field(default_factory=dict)  # by file name


def iterate_spans(text: Text) -> Iterator[Span]:
    if not isinstance(text, Template | tuple):
        yield text
        return
    for part in text:
        if not isinstance(part, Interpolation):
            yield from iterate_spans(part)
        elif isinstance(part.value, Math | CrossReference | Template | tuple):
            yield from iterate_spans(part.value)
        else:
            yield format(part.value, part.format_spec)


def get_plain_text(text: Text) -> str:
    """Return `text` without its mathematics and cross-references."""
    return "".join(span for span in iterate_spans(text) if isinstance(span, str))


def join_text(items: Iterable[Text], separator: str = " ", last_separator: str | None = None) -> tuple[Text, ...]:
    """Join the non-empty `items`, with `last_separator` before the last one."""
    parts = [part for item in items if item for part in (separator, item)][1:]
    if last_separator and len(parts) > 1:
        parts[-2] = last_separator
    return tuple(parts)


def join_series(items: Iterable[Text]) -> tuple[Text, ...]:
    """Join `items` as in "a, b and c"."""
    return join_text(items, ", ", " and ")
