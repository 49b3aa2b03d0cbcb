"""Collapsing the terms of a long sum that are linear in the mole fractions, so that one product evaluates them."""

from typing import NamedTuple

from symglass.expression.tree import Expr, LeafType, make_number, make_sum, split_signed_terms

MIN_TERM_COUNT = 6  # fewer terms are evaluated as fast one by one


class MixtureTerms(NamedTuple):
    products: tuple[tuple[str, Expr], ...]  # the name of a constant, and the x(A) or avg(t) that it multiplies
    remainder: Expr  # the sum of the other terms


def _is_mixture_product(term: Expr) -> bool:
    operand_types = [operand.op for operand in term.args] if term.op == "mul" else []
    return operand_types in ([LeafType.CONSTANT, LeafType.FRACTION], [LeafType.CONSTANT, LeafType.AVG])


def split_mixture_terms(expr: Expr) -> MixtureTerms:
    """Return no products, and `expr` as the remainder, if it has fewer than `MIN_TERM_COUNT` of them."""
    products, other_terms = [], []
    for is_added, term in split_signed_terms(expr):
        if is_added and _is_mixture_product(term):
            products.append((term.args[0].name, term.args[1]))
        else:
            other_terms.append((is_added, term))
    if len(products) < MIN_TERM_COUNT:
        return MixtureTerms((), expr)
    return MixtureTerms(tuple(products), make_sum(other_terms) if other_terms else make_number(0))
