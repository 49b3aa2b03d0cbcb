"""Converting a fitted skeleton to a model in the original columns."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from symglass.core.arrays import FloatArray
from symglass.expression.tree import Expr, make_constant, make_number, make_operation, make_sum
from symglass.regression.model import Model
from symglass.search.native.monomials import make_power_product
from symglass.search.skeletons.skeleton import AFFINE, EXP, FITTED, LOG, Node


class _Term(NamedTuple):
    """The value `coefficient * expr + offset`."""

    coefficient: float
    expr: Expr
    offset: float


class _Converter:
    def __init__(self, weights: Iterator[float], leaves: Sequence[Expr], references: FloatArray) -> None:
        self.weights, self.leaves = weights, leaves
        self.constants: dict[str, float] = {}
        self.references = dict(zip(leaves, references))

    def add_constant(self, value: float) -> Expr:
        self.constants[name := f"skeleton{len(self.constants)}"] = value
        return make_constant(name)

    def evaluate_at_reference(self, expr: Expr) -> float:
        return expr.evaluate(lambda leaf: self.references.get(leaf) or np.float64(self.constants[leaf.name]))

    def multiply_term(self, coefficient: float, expr: Expr) -> Expr:
        constant = self.add_constant(coefficient)
        if expr.op != "div":
            return make_operation("mul", constant, expr)
        numerator, denominator = expr.args
        numerator = constant if numerator == make_number(1) else make_operation("mul", constant, numerator)
        return make_operation("div", numerator, denominator)

    def convert_term(self, node: Node) -> _Term:
        weight = next(self.weights)
        if node.kind == EXP:
            product = self.convert_product(node)
            return _Term(weight / self.evaluate_at_reference(product), product, -weight)
        logarithm = make_operation("log", self.convert_base(node, has_unit_constant=True))
        return _Term(weight, logarithm, -weight * self.evaluate_at_reference(logarithm))

    def convert_base(self, node: Node, has_unit_constant: bool) -> Expr:
        """Return a positive multiple of exp(node), in which the constant or else one coefficient is ±1."""
        if node.kind != LOG:
            return self.leaves[node.kind]
        terms = list(map(self.convert_term, node.children))
        constant = 1 + sum(term.offset for term in terms)
        if has_unit_constant:
            scale, signed_terms = abs(constant), [(constant > 0, make_number(1))]
        else:
            first_term, *terms = terms
            scale = abs(first_term.coefficient)
            signed_terms = [(first_term.coefficient > 0, first_term.expr)]
            signed_terms.append((constant > 0, self.add_constant(abs(constant) / scale)))
        signed_terms += [(c > 0, self.multiply_term(abs(c) / scale, expr)) for c, expr, _ in terms]
        return make_sum(sorted(signed_terms, key=lambda signed_term: not signed_term[0]))

    def convert_product(self, node: Node) -> Expr:
        """Return a multiple of 1 + node."""
        bases, exponents, arguments = [], [], []
        for child in node.children:
            if child.kind == EXP:
                arguments.append((True, self.multiply_term(*self.convert_term(child)[:2])))
                continue
            weight, is_fitted = next(self.weights), child.exponent == FITTED
            # The base of a fitted power must be dimensionless.
            base = self.convert_base(child, has_unit_constant=is_fitted)
            bases.append(make_operation("pow", base, self.add_constant(weight)) if is_fitted else base)
            exponents.append(1.0 if is_fitted else weight)
        if arguments:
            bases, exponents = [*bases, make_operation("exp", make_sum(arguments))], [*exponents, 1.0]
        return make_power_product(bases, np.array(exponents))


def convert_skeleton(root: Node, weights: FloatArray, leaves: Sequence[Expr], references: FloatArray) -> Model:
    """`weights` has the intercept and then one weight per node, in pre-order."""
    converter = _Converter(iter(weights[1:]), leaves, references)
    terms = list(map(converter.convert_term, root.children))
    exprs = [converter.multiply_term(term.coefficient, term.expr) for term in terms]
    if root.kind == AFFINE:
        exprs.insert(0, converter.add_constant(weights[0] + sum(term.offset for term in terms)))
    values = {name: np.array([value]) for name, value in converter.constants.items()}
    return Model(make_sum([(True, expr) for expr in exprs]), values)
