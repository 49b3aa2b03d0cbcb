"""Measure the evaluations per second of the gep engine and of geppy, on one core with the same problem and settings.

pip install geppy 'setuptools<80'
python benchmarks/gep_speed.py
"""

import operator
import random
from time import perf_counter

import geppy
import numpy as np
from deap import base, creator
from deap.tools import selRoulette

from symglass.kernels.dispatch import ADD, DIV, MUL, SUB
from symglass.regression.design_matrix import build_plain_matrix
from symglass.search.gep import genetics
from symglass.search.gep.engine import Trial
from symglass.search.gep.karva import CONSTANTS_PER_GENE, Alphabet

POPULATION_SIZE, HEAD_LENGTH, GENE_COUNT, COLUMN_COUNT = 40, 18, 6, 8


def measure_symglass_throughput(x, y):
    max_nodes = GENE_COUNT * (2 * HEAD_LENGTH + 2)
    alphabet = Alphabet(np.array([ADD, SUB, MUL, DIV]), COLUMN_COUNT, HEAD_LENGTH, int(ADD), max_nodes)
    trial, matrix = Trial(alphabet, POPULATION_SIZE, GENE_COUNT, 0), build_plain_matrix(x, y)
    trial.run_generations(matrix, 1)
    start_time = perf_counter()
    return trial.run_generations(matrix, 2000) / (perf_counter() - start_time)


def build_toolbox(primitives, compute_fitness):
    toolbox = geppy.Toolbox()
    toolbox.register("evaluate", compute_fitness)
    toolbox.register("select", selRoulette)
    toolbox.register("mut_uniform", geppy.mutate_uniform, pset=primitives, ind_pb=genetics.MUTATION_RATE, pb=1)
    toolbox.register("mut_dc", geppy.mutate_uniform_dc, ind_pb=genetics.MUTATION_RATE, pb=1)
    toolbox.register("mut_invert", geppy.invert, pb=genetics.INVERSION_RATE)
    toolbox.register("mut_is", geppy.is_transpose, pb=genetics.IS_TRANSPOSITION_RATE)
    toolbox.register("mut_ris", geppy.ris_transpose, pb=genetics.RIS_TRANSPOSITION_RATE)
    toolbox.register("mut_gene", geppy.gene_transpose, pb=genetics.GENE_TRANSPOSITION_RATE)
    toolbox.register("cx_one", geppy.crossover_one_point, pb=genetics.ONE_POINT_RATE)
    toolbox.register("cx_two", geppy.crossover_two_point, pb=genetics.TWO_POINT_RATE)
    toolbox.register("cx_gene", geppy.crossover_gene, pb=genetics.GENE_RECOMBINATION_RATE)
    return toolbox


def measure_geppy_throughput(x, y):
    primitives, evaluation_count = geppy.PrimitiveSet("main", [f"x{i}" for i in range(COLUMN_COUNT)]), 0
    for function in (operator.add, operator.sub, operator.mul, operator.truediv):
        primitives.add_function(function, 2)
    primitives.add_rnc_terminal()

    def compute_fitness(individual):
        nonlocal evaluation_count
        evaluation_count += 1
        try:
            error = np.sqrt(np.mean((geppy.compile_(individual, primitives)(*x.T) - y) ** 2))
        except ZeroDivisionError:
            error = np.inf
        return (1 / (1 + error) if np.isfinite(error) else 1e-9,)

    def link_genes(*values):
        return sum(values)

    def draw_gene():
        return geppy.GeneDc(primitives, HEAD_LENGTH, lambda: random.uniform(-2, 2), CONSTANTS_PER_GENE)

    population = [creator.Individual(draw_gene, GENE_COUNT, link_genes) for _ in range(POPULATION_SIZE)]
    toolbox, start_time = build_toolbox(primitives, compute_fitness), perf_counter()
    with np.errstate(all="ignore"):
        geppy.gep_simple(population, toolbox, n_generations=60, n_elites=1, verbose=False)
    return evaluation_count / (perf_counter() - start_time)


def main():
    creator.create("Fitness", base.Fitness, weights=(1,))
    creator.create("Individual", geppy.Chromosome, fitness=creator.Fitness)
    for row_count in (60, 600):
        x = np.asfortranarray(np.random.default_rng(0).uniform(1, 2, (row_count, COLUMN_COUNT)))
        y = x[:, 0] * x[:, 1] / x[:, 2] + x[:, 3] ** 2
        y = (y - y.mean()) / y.std()
        symglass_rate, geppy_rate = measure_symglass_throughput(x, y), measure_geppy_throughput(x, y)
        speedup = symglass_rate / geppy_rate
        print(f"{row_count} rows: symglass {symglass_rate:,.0f}/s, geppy {geppy_rate:,.0f}/s, ratio {speedup:.0f}")


if __name__ == "__main__":
    main()
