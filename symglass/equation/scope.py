"""The bindings of the names in a formula, and evaluation with numpy."""

from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from typing import Any, Self

import numpy as np

from symglass.core.arrays import FloatArray
from symglass.equation.glasses import Glasses
from symglass.equation.mixture_terms import MixtureTerms, split_mixture_terms
from symglass.equation.values import CoefficientTable, Column, Constant, Feature, FrozenModel, Value
from symglass.expression.parser import parse_formula
from symglass.expression.tree import MIXTURE_SUMS, TABLE_LEAVES, Expr, LeafType

_parse_formula_cached = lru_cache(maxsize=1024)(parse_formula)


@lru_cache(maxsize=1024)
def _analyze_formula(formula: str, *names: tuple[str, ...]) -> tuple[list[Expr], MixtureTerms]:
    """Return the leaves and the terms of `formula`. The text is the key, because hashing a tree traverses it."""
    expr = _parse_formula_cached(formula, *names)
    return expr.get_leaves(), split_mixture_terms(expr)


class Scope(FrozenModel):
    inputs: tuple[Column, ...] = ()
    constants: Mapping[str, Constant] = {}
    tables: Mapping[str, CoefficientTable] = {}
    features: Mapping[str, Feature] = {}  # a feature may use the preceding features

    def _list_parser_names(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return tuple(column.name for column in self.inputs if not column.categorical), tuple(self.features)

    def parse_formula(self, formula: str) -> Expr:
        return _parse_formula_cached(formula, *self._list_parser_names())

    def _analyze_feature(self, name: str) -> tuple[list[Expr], MixtureTerms]:
        return _analyze_formula(self.features[name].formula, *self._list_parser_names())

    def with_constants(self, constants: Mapping[str, Constant]) -> Self:
        return self.model_copy(update={"constants": {**self.constants, **constants}})

    def get_definition(self, feature: str) -> Expr:
        return self.parse_formula(self.features[feature].formula)

    def collect_leaves(self, expr: Expr) -> list[Expr]:
        """Return the leaves of `expr` and of the features that it depends on, transitively."""
        leaves = dict.fromkeys(expr.get_leaves())
        for name in reversed(list(self.features)):
            if Expr(LeafType.FEATURE, name=name) in leaves:
                leaves |= dict.fromkeys(self._analyze_feature(name)[0])
        return list(leaves)

    def collect_tables(self, expr: Expr) -> list[str]:
        """Return the names of the tables that `expr` depends on, including the weights of its mixture sums."""
        leaves = [leaf for leaf in self.collect_leaves(expr) if leaf.op in TABLE_LEAVES]
        weight_tables = [MIXTURE_SUMS[leaf.op] for leaf in leaves if MIXTURE_SUMS.get(leaf.op)]
        return list(dict.fromkeys([leaf.name for leaf in leaves] + weight_tables))

    def count_nodes(self, expr: Expr) -> int:
        """Return the number of nodes in `expr` with its features written out."""
        feature_counts: dict[str, int] = {}

        def count_inlined_nodes(root: Expr) -> int:
            return sum(feature_counts[node.name] if node.op == LeafType.FEATURE else 1 for node in root.walk())

        used_names = {leaf.name for leaf in self.collect_leaves(expr) if leaf.op == LeafType.FEATURE}
        for name in filter(used_names.__contains__, self.features):
            feature_counts[name] = count_inlined_nodes(self.get_definition(name))
        return count_inlined_nodes(expr)

    def count_borrowed(self, expr: Expr, components: Collection[str]) -> int:
        """Return how many values that were fitted to other data `expr` needs for glasses of `components`.

        A value that several features share counts once. Names that this scope does not define are ignored.
        """
        leaves = self.collect_leaves(expr)
        tables = [self.tables[name] for name in self.collect_tables(expr) if name in self.tables]
        values = [table.entries.get(name) for table in tables for name in components]
        values += [self.constants.get(leaf.name) for leaf in leaves if leaf.op == LeafType.CONSTANT]
        literal_count = sum(self.features[leaf.name].borrowed_count for leaf in leaves if leaf.op == LeafType.FEATURE)
        return literal_count + sum(value.status == "borrowed" for value in values if value)

    def restrict_to(self, expr: Expr) -> Scope:
        """Return the subset of this scope that `expr` uses."""
        leaves, tables = self.collect_leaves(expr), self.collect_tables(expr)
        tables += [self.tables[name].represented_table for name in tables if self.tables[name].represented_table]
        feature_names = {leaf.name for leaf in leaves if leaf.op == LeafType.FEATURE}
        columns = {leaf.name if leaf.op == LeafType.COLUMN else leaf.column for leaf in leaves}
        return Scope(
            inputs=tuple(column for column in self.inputs if column.name in columns),
            constants={leaf.name: self.constants[leaf.name] for leaf in leaves if leaf.op == LeafType.CONSTANT},
            tables={name: self.tables[name] for name in tables},
            features={name: feature for name, feature in self.features.items() if name in feature_names},
        )

    def with_value(self, name: str, key: str, value: Value) -> Self:
        """Replace the constant `name`, or the entry `key` of the table `name` and of its linked tables."""
        if not key:
            constant = Constant(**value.model_dump(exclude={"unit"}), unit=self.constants[name].unit)
            return self.with_constants({name: constant})
        tables = dict(self.tables)
        for table_name, ratio in self.get_linked_tables(name, key).items():
            error = None if value.error is None else value.error * ratio
            entry = value.model_copy(update={"value": value.value * ratio, "error": error})
            if table_name != name:
                entry = entry.model_copy(update={"status": "derived", "source": f"from {name}"})
            tables[table_name] = tables[table_name].with_entry(key, entry)
        return self.model_copy(update={"tables": tables})

    def get_linked_tables(self, name: str, key: str) -> dict[str, float]:
        """Return the tables whose entry for `key` is proportional to that of `name` (as U is to G), with each ratio."""
        root = self.tables[name].derived_from or name
        factors = {link: table.factors.get(key) for link, table in self.tables.items() if table.derived_from == root}
        factors |= {root: 1.0} if root in self.tables else {}
        divisor = factors[name]
        return {link: factor / divisor for link, factor in factors.items() if factor} if divisor else {name: 1.0}

    def get_unit(self, leaf: Expr) -> str:
        if leaf.op == LeafType.COLUMN:
            return next(column.unit for column in self.inputs if column.name == leaf.name)
        if leaf.op in TABLE_LEAVES:
            return self.tables[leaf.name].unit
        if leaf.op == LeafType.FEATURE:
            return self.features[leaf.name].unit
        return self.constants[leaf.name].unit if leaf.op == LeafType.CONSTANT else ""

    def compute_weights(self, mixture_sum: str, glasses: Glasses) -> FloatArray:
        """Return the weights of `mixture_sum`, such as mole, atom or mass fractions, as [glass, component]."""
        if not MIXTURE_SUMS[mixture_sum]:
            return glasses.fractions
        amounts = self.tables[MIXTURE_SUMS[mixture_sum]].lookup(glasses.components)
        with np.errstate(all="ignore"):
            return glasses.fractions * np.nan_to_num(amounts) / _sum_weighted(glasses.fractions, amounts)[:, None]

    def collapse_features(self, components: tuple[str, ...]) -> dict[str, tuple[FloatArray, Expr]]:
        """Return each feature that is a long sum as one value per component, and a remainder to add to their mean."""
        collapsed_features, get_entries = {}, cache(lambda name: self.tables[name].lookup(components))
        indices = {name: index for index, name in enumerate(components)}
        for name in self.features:
            (products, remainder), entries = self._analyze_feature(name)[1], np.zeros(len(components))
            for constant, leaf in products:
                if leaf.op == LeafType.AVG:
                    entries += self.constants[constant].value * get_entries(leaf.name)
                elif leaf.name in indices:
                    entries[indices[leaf.name]] += self.constants[constant].value
            if products:
                collapsed_features[name] = entries, remainder
        return collapsed_features

    def precompute_subtrees(self, expr: Expr, glasses: Glasses, column: str) -> tuple[Expr, Glasses]:
        """Return an equivalent of `expr` and its inputs, in which each subtree without `column` is an evaluated column.

        Evaluating it for other values of `column` repeats no work on the composition.
        """
        variable = Expr(LeafType.COLUMN, name=column)
        columns: dict[str, FloatArray] = {}

        def replace_subtree(node: Expr) -> Expr:
            if node == variable or node.op == LeafType.NUMBER:
                return node
            if variable not in self.collect_leaves(node):
                columns[name := f"{column} {len(columns)}"] = self.evaluate(node, glasses)
                return Expr(LeafType.COLUMN, name=name)
            if node.op == LeafType.FEATURE:
                return replace_subtree(self.get_definition(node.name))
            return Expr(node.op, tuple(map(replace_subtree, node.args)))

        return replace_subtree(expr), Glasses((), np.empty((len(glasses), 0)), columns)

    def evaluate(self, expr: Expr, glasses: Glasses, samples: Mapping[str, FloatArray] | None = None) -> FloatArray:
        """Return one value per glass, which is NaN if `expr` is undefined or a table has no entry.

        `samples` overrides a constant `c` with a [sample, 1] array, or a table `avg(t)` with a [sample, component]
        array. For a table of levels, that array is [sample, entry]. The result then has one row per sample.
        """
        overrides = samples or {}
        get_collapsed_features = cache(lambda: {} if overrides else self.collapse_features(glasses.components))

        @cache
        def evaluate_leaf(leaf: Expr) -> Any:
            if leaf.op == LeafType.CONSTANT:
                return overrides.get(leaf.name, np.float64(self.constants[leaf.name].value))
            if leaf.op == LeafType.COLUMN:
                return glasses.columns[leaf.name]
            if leaf.op == LeafType.FRACTION:
                return glasses.get_fraction(leaf.name)
            if leaf.op == LeafType.FEATURE:
                if collapsed := get_collapsed_features().get(leaf.name):
                    return _sum_weighted(glasses.fractions, collapsed[0]) + collapsed[1].evaluate(evaluate_leaf)
                return self.get_definition(leaf.name).evaluate(evaluate_leaf)
            if leaf.op == LeafType.LEVEL:
                table, levels = self.tables[leaf.name], list(glasses.categories[leaf.column])
                if (entries := overrides.get(f"avg({leaf.name})")) is None:
                    return table.lookup(levels)
                indices = {level: index for index, level in enumerate(table.entries)}
                return np.c_[entries, np.full(len(entries), np.nan)][:, [indices.get(level, -1) for level in levels]]
            entries = overrides.get(f"avg({leaf.name})", self.tables[leaf.name].lookup(glasses.components))
            return _sum_weighted(self.compute_weights(leaf.op, glasses), entries)

        values = expr.evaluate(evaluate_leaf) + np.zeros(len(glasses))
        # The cache is in a reference cycle, and would otherwise retain its arrays until the next garbage collection.
        evaluate_leaf.cache_clear()
        values[np.isinf(values)] = np.nan
        return values


def _sum_weighted(weights: FloatArray, entries: FloatArray) -> FloatArray:
    missing_mask = np.isnan(np.atleast_2d(entries)[0])
    sums = np.where(missing_mask, 0.0, entries) @ weights.T
    sums[..., weights[:, missing_mask].any(axis=1)] = np.nan
    return sums
