"""A formula skeleton as a tree of weighted sums, in which every node is 0 at a reference point.

A leaf is log(x/x_ref). With z the weighted sum of its children, an EXP node is exp(z) − 1 and a LOG node is
log(1 + z). Products, powers, ratios, shifts and nested exponentials are all such trees: 1/(x + c) is
EXP(−LOG(w·EXP(leaf))). No weight has a unit or a redundant scale, so one distribution of initial values suits all data.
"""

from collections.abc import Iterable, Iterator
from math import nan
from typing import NamedTuple

# A kind from 0 up is a leaf's column index. The root is a weighted sum with an intercept (AFFINE) or without (LINEAR).
EXP, LOG, AFFINE, LINEAR = -1, -2, -3, -4
FITTED = 0.0  # the `exponent` of a node whose weight is fitted
WEIGHT_COST, NODE_COST = 3, 2
LOGARITHM_COST = 4  # of a term log(x), which has one node less than the term x


class Node(NamedTuple):
    key: str  # identifies the structure, whatever the amplitudes and the order of the children
    kind: int
    exponent: float  # the fixed weight of a factor of an EXP node, or FITTED
    children: tuple[Node, ...]
    cost: int
    weight_count: int  # of the fitted weights in the subtree
    amplitude: float  # the signed root mean square of the weighted value, or NaN if it has not been fitted

    def walk(self) -> Iterator[Node]:
        """Yield every node in pre-order."""
        yield self
        for child in self.children:
            yield from child.walk()

    def with_children(self, children: Iterable[Node]) -> Node:
        return make_node(self.kind, children, self.exponent, self.amplitude)

    def with_exponent(self, exponent: float) -> Node:
        return make_node(self.kind, self.children, exponent, self.amplitude)

    def with_amplitudes(self, amplitudes: Iterator[float]) -> Node:
        """Take one of `amplitudes` per node, in pre-order."""
        amplitude = next(amplitudes)
        children = tuple(child.with_amplitudes(amplitudes) for child in self.children)
        return self._replace(amplitude=amplitude, children=children)


def make_node(kind: int, children: Iterable[Node] = (), exponent: float = FITTED, amplitude: float = nan) -> Node:
    children = tuple(sorted(children))
    weight_count = int(exponent == FITTED and kind != LINEAR)
    key, cost = f"{kind}^{exponent:g}(", NODE_COST + WEIGHT_COST * weight_count + (abs(exponent) not in (FITTED, 1))
    for child in children:
        key, weight_count = key + child.key, weight_count + child.weight_count
        cost += child.cost + LOGARITHM_COST * (kind != EXP and child.kind != EXP)
    return Node(key + ")", kind, exponent, children, cost, weight_count, amplitude)


def is_factor(parent_kind: int, node: Node) -> bool:
    """Return whether the weight of `node` is an exponent, which may be fixed. Any other weight absorbs a scale."""
    return parent_kind == EXP and node.kind != EXP
