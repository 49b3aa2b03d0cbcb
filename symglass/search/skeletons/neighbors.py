"""The skeletons that differ from a given one by one insertion, deletion or change of an exponent."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, product, repeat
from math import nan

from symglass.search.skeletons.skeleton import AFFINE, EXP, FITTED, LINEAR, LOG, Node, is_factor, make_node

EXPONENTS = (FITTED, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5)


def _make_power(base: Node, exponent: float) -> Node:
    return make_node(EXP, [make_node(base.kind, base.children, exponent)])


def _detach_nodes(nodes: Iterable[Node]) -> list[Node]:
    """Return `nodes` with fitted weights, which are valid under any parent."""
    return [node.with_exponent(FITTED) if node.exponent != FITTED else node for node in nodes]


def _merge_factors(node: Node) -> Iterator[Node]:
    """Yield `node` with the terms of all of its sums and exponents in one sum, which agrees with it to first order."""
    terms = [term for child in node.children for term in ([child] if child.kind == EXP else child.children)]
    if len(terms) > 1:
        leaves = [child for child in node.children if not child.children]
        yield from (node.with_children([*leaves, make_node(LOG, terms, exponent)]) for exponent in EXPONENTS[:3])


class Neighborhood:
    def __init__(self, column_minima: Sequence[float]) -> None:
        self.column_minima = column_minima
        leaves = [make_node(column) for column in range(len(column_minima))]
        powers = [_make_power(leaf, exponent) for leaf in leaves for exponent in EXPONENTS[:5]]
        simple_powers = [power for power in powers if abs(power.children[0].exponent) == 1]
        binomials = [make_node(LOG, [power]) for power in powers if power.children[0].exponent >= 0]
        logarithms = [make_node(LOG, [leaf]) for leaf in leaves]
        exponentials = [make_node(EXP, [power]) for power in simple_powers]
        factors = [base.with_exponent(exponent) for base in leaves + binomials + logarithms for exponent in (1, -1)]
        factors += [make_node(LOG, [exponential], -1) for exponential in exponentials]
        terms = exponentials + [_make_power(base, -1) for base in binomials]
        # Every other new function is monotonic, and a poor first step towards a peak.
        squares = [_make_power(make_node(LOG, [_make_power(leaf, 1)]), 2) for leaf in leaves]
        factors, terms = factors + squares, terms + [make_node(EXP, [square]) for square in squares]
        self.new_factors = [node for node in leaves + powers + factors if self._is_valid_subtree(EXP, node)]
        self.new_terms = [node for node in leaves + powers + terms if self._is_valid_subtree(AFFINE, node)]

    def _is_valid_subtree(self, parent_kind: int, node: Node) -> bool:
        if node.kind >= 0:
            if (minimum := self.column_minima[node.kind]) < 0:
                return node.exponent != FITTED and node.exponent % 1 == 0
            return minimum > 0 or (parent_kind == EXP and node.exponent >= 0)
        children = node.children
        if len(children) == 1 and node.kind == EXP and children[0].kind == LOG and children[0].exponent == 1:
            return False  # This is a sum inside a sum.
        if not children or (node.kind == LINEAR and any(child.kind != EXP for child in children)):
            return False
        for a, b in pairwise(children):
            # Equal siblings are redundant, unless their inner weights can differ.
            if a.kind == b.kind and (a.kind >= 0 or (a.key == b.key and a.weight_count <= 1)):
                return False
        return all(self._is_valid_subtree(node.kind, child) for child in children)

    def is_valid(self, root: Node) -> bool:
        return self._is_valid_subtree(AFFINE, root)

    def _generate_replacements(self, parent_kind: int, node: Node, donors: list[Node]) -> Iterator[list[Node]]:
        """Yield the lists of nodes that can replace `node` among its parent's children."""
        yield []
        if node.children:
            yield list(node.children) if node.kind == parent_kind else _detach_nodes(node.children)
            yield from ([variant] for variant in self._generate_variants(node, donors))
        if is_factor(parent_kind, node):
            yield from ([node.with_exponent(exponent)] for exponent in EXPONENTS)
            yield [make_node(LOG, [make_node(node.kind, node.children)], node.exponent, node.amplitude)]
            for exponent in EXPONENTS[:4]:
                power = _make_power(node, exponent)
                yield [power._replace(amplitude=node.amplitude)]
                for outer_exponent in (node.exponent, FITTED):
                    yield [make_node(LOG, [power], outer_exponent, node.amplitude)]
            return
        if node.kind == EXP and len(node.children) > 1:
            yield [make_node(EXP, [child]) for child in node.children]
        if parent_kind == EXP:
            # A term of an exponent becomes a sum's term, with or without its exponential.
            for term, exponent in product((node, make_node(EXP, [node])), EXPONENTS[:5]):
                yield [make_node(LOG, [term], exponent, node.amplitude)]
        if node.kind == EXP and len(node.children) == 1 and node.children[0].kind == LOG:
            yield list(node.children[0].children)
        yield from ([wrapper._replace(amplitude=node.amplitude)] for wrapper in self._generate_wrappers([node]))

    def _generate_wrappers(self, terms: Iterable[Node]) -> Iterator[Node]:
        """Yield the exponential, the logarithm and powers of the sum of `terms`."""
        logarithm = make_node(LOG, terms := _detach_nodes(terms))
        yield from (make_node(EXP, terms), logarithm)
        yield from (_make_power(logarithm, exponent) for exponent in (FITTED, -1, 0.5, 2))

    def _generate_variants(self, node: Node, donors: list[Node]) -> Iterator[Node]:
        children = node.children
        if node.kind == EXP:
            additions = self.new_factors + [make_node(LOG, [donor], power) for donor in donors for power in (-1, -2)]
        else:
            additions = self.new_terms
        yield from (node.with_children([*children, addition]) for addition in additions + donors)
        for index, child in enumerate(children):
            for replacement in self._generate_replacements(node.kind, child, donors):
                yield node.with_children([*children[:index], *replacement, *children[index + 1 :]])
        if len(children) > 1:
            yield from (node.with_children([wrapper]) for wrapper in self._generate_wrappers(children))
        if node.kind == EXP:
            yield from _merge_factors(node)

    def generate_neighbors(self, root: Node) -> Iterator[Node]:
        """Yield the neighbors of `root`, which may be invalid or repeated."""
        # Laws often repeat a product with other constants, or an exponential factor with the same ones.
        products = [node for node in root.walk() if node.kind == EXP]
        donors = [node.with_amplitudes(repeat(nan)) for node in products]
        donors += [make_node(EXP, [child]) for node in products for child in node.children if child.kind == EXP]
        yield make_node(AFFINE + LINEAR - root.kind, root.children)
        yield from self._generate_variants(root, donors)
