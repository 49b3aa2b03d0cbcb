"""A figure as PNG and PDF files."""

from typing import NamedTuple


class RenderedFigure(NamedTuple):
    name: str
    caption: str
    png: bytes
    pdf: bytes
    is_wide: bool = False  # spans both journal columns

    def _repr_png_(self) -> bytes:
        return self.png

    def __repr__(self) -> str:
        return self.caption
