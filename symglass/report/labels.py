"""The names of components and units in Unicode text, for figures and pages."""

import re

from symglass.expression.symbols import format_subscript

_SUPERSCRIPTS = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


def format_component(component: str) -> str:
    return format_subscript(component)


def format_unit(text: str) -> str:
    return re.sub(r"\^(-?[0-9]+)(?![0-9.])", lambda match: match[1].translate(_SUPERSCRIPTS), text).replace("*", "·")
