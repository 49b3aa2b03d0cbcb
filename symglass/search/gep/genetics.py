"""The genetic operators and the generation loop of gene expression programming."""

from typing import NamedTuple

import numpy as np

from symglass.core.arrays import FloatArray, IntArray
from symglass.kernels.compilation import as_runtime_int, internal_kernel, kernel
from symglass.kernels.dispatch import CONSTANT
from symglass.kernels.program import DesignMatrix
from symglass.kernels.rng import RngState, draw_integer, draw_uniform, draw_weighted_index
from symglass.search.gep.karva import CONSTANTS_PER_GENE, Alphabet, Chromosome, compute_error

MUTATION_RATE = 0.044  # per position; the other rates are per chromosome
INVERSION_RATE = IS_TRANSPOSITION_RATE = RIS_TRANSPOSITION_RATE = GENE_TRANSPOSITION_RATE = 0.1
ONE_POINT_RATE, TWO_POINT_RATE, GENE_RECOMBINATION_RATE = 0.3, 0.3, 0.1
MAX_TRANSPOSON_LENGTH = 3


class Population(NamedTuple):
    genes: IntArray  # [chromosome, gene, position]
    constants: FloatArray  # [chromosome, gene, constant]
    errors: FloatArray


@internal_kernel
def _draw_symbol(rng: RngState, alphabet: Alphabet, position: int) -> int:
    if position > 2 * alphabet.head_length:
        return draw_integer(rng, CONSTANTS_PER_GENE)
    if position < alphabet.head_length and draw_uniform(rng) < 0.5:
        return alphabet.functions[draw_integer(rng, len(alphabet.functions))]
    return CONSTANT if draw_uniform(rng) < 0.25 else -1 - draw_integer(rng, alphabet.column_count)


@kernel
def mutate_genes(rng: RngState, genes: Chromosome, constants: FloatArray, alphabet: Alphabet, rate: float) -> None:
    """Mutate each position with probability `rate`. Geometric gaps need a draw per mutation, not per position."""
    length, locus = genes.shape[1] + CONSTANTS_PER_GENE, -1
    while True:
        locus += 1 + (int(np.log(1.0 - draw_uniform(rng)) / np.log(1.0 - rate)) if rate < 1.0 else 0)
        gene, position = locus // length, locus % length
        if gene >= len(genes):
            return
        if position < genes.shape[1]:
            genes[gene, position] = _draw_symbol(rng, alphabet, position)
        else:
            constants[gene, position - genes.shape[1]] = 4.0 * draw_uniform(rng) - 2.0


@kernel
def invert_segment(rng: RngState, gene: IntArray, head_length: int) -> None:
    i = draw_integer(rng, head_length)
    j = i + draw_integer(rng, head_length - i)
    while i < j:
        gene[i], gene[j], i, j = gene[j], gene[i], i + 1, j - 1


@internal_kernel
def _insert_segment(gene: IntArray, start: int, segment: IntArray, head_length: int) -> None:
    """Insert `segment` at `start`, and discard the symbols that overflow the head, so that the tail is unchanged."""
    for position in range(head_length - 1, start - 1, -1):
        gene[position] = segment[position - start] if position < start + len(segment) else gene[position - len(segment)]


@kernel
def transpose_segment(rng: RngState, genes: Chromosome, head_length: int, is_ris: bool) -> None:
    """Copy a segment into a head after its root (IS), or one that starts with a function to the root (RIS)."""
    source, length = genes[draw_integer(rng, len(genes))], 1 + draw_integer(rng, MAX_TRANSPOSON_LENGTH)
    start = draw_integer(rng, head_length if is_ris else 2 * head_length + 1)
    while is_ris and start < head_length and source[start] <= CONSTANT:
        start += 1
    segment = source[start : min(start + length, 2 * head_length + 1)].copy()
    if is_ris and start < head_length:
        _insert_segment(source, 0, segment, head_length)
    elif not is_ris and head_length > 1:
        destination = genes[draw_integer(rng, len(genes))]
        _insert_segment(destination, 1 + draw_integer(rng, head_length - 1), segment, head_length)


@kernel
def swap_segments(population: Population, a: int, b: int, start: int, end: int, shift: int) -> None:
    """Swap loci `start:end` of chromosome `a` with those `shift` genes later in `b`. Constants follow a gene's end."""
    genes, constants, length = population.genes, population.constants, population.genes.shape[2]
    for locus in range(start, end):
        gene, i = locus // length, locus % length
        genes[a, gene, i], genes[b, gene + shift, i] = genes[b, gene + shift, i], genes[a, gene, i]
        for k in range(CONSTANTS_PER_GENE if i == length - 1 else 0):
            constants[a, gene, k], constants[b, gene + shift, k] = constants[b, gene + shift, k], constants[a, gene, k]


@internal_kernel
def _apply_operators(rng: RngState, population: Population, index: int, alphabet: Alphabet) -> None:
    genes, (population_size, gene_count, length) = population.genes[index], population.genes.shape
    mutate_genes(rng, genes, population.constants[index], alphabet, MUTATION_RATE)
    if draw_uniform(rng) < INVERSION_RATE:
        invert_segment(rng, genes[draw_integer(rng, gene_count)], alphabet.head_length)
    for is_ris, rate in ((False, IS_TRANSPOSITION_RATE), (True, RIS_TRANSPOSITION_RATE)):
        if draw_uniform(rng) < rate:
            transpose_segment(rng, genes, alphabet.head_length, is_ris)
    if draw_uniform(rng) < GENE_TRANSPOSITION_RATE:
        for gene in range(draw_integer(rng, gene_count) - 1, -1, -1):
            swap_segments(population, index, index, gene * length, (gene + 1) * length, as_runtime_int(1))
    for point_count, rate in ((1, ONE_POINT_RATE), (2, TWO_POINT_RATE), (0, GENE_RECOMBINATION_RATE)):
        if draw_uniform(rng) < rate:
            start = draw_integer(rng, gene_count * length) if point_count else length * draw_integer(rng, gene_count)
            end = gene_count * length if point_count else start + length
            if point_count == 2:
                end = start + draw_integer(rng, end - start + 1)
            swap_segments(population, index, 1 + draw_integer(rng, population_size - 1), start, end, as_runtime_int(0))


@internal_kernel
def _copy_chromosome(source: Population, source_index: int, destination: Population, index: int) -> None:
    for gene in range(source.genes.shape[1]):
        for position in range(source.genes.shape[2]):
            destination.genes[index, gene, position] = source.genes[source_index, gene, position]
        for k in range(CONSTANTS_PER_GENE):
            destination.constants[index, gene, k] = source.constants[source_index, gene, k]
    destination.errors[index] = source.errors[source_index]


@kernel
def evolve_population(
    rng: RngState,
    population: Population,
    archive: Population,
    alphabet: Alphabet,
    matrix: DesignMatrix,
    generation_count: int,
) -> None:
    """Use roulette selection with elitism, and store the best chromosome of each node count in `archive`."""
    population_size = len(population.errors)
    parents = Population(population.genes.copy(), population.constants.copy(), population.errors.copy())
    cumulative_fitness = np.zeros(population_size)
    for _ in range(generation_count):
        elite_index = 0
        for i in range(population_size):
            error, node_count = compute_error(population.genes[i], population.constants[i], alphabet, matrix)
            population.errors[i], elite_index = error, i if error < population.errors[elite_index] else elite_index
            if error < np.inf and error < archive.errors[node_count]:
                _copy_chromosome(population, i, archive, node_count)
            _copy_chromosome(population, i, parents, i)
            # Errors are below 1, so the usual fitness, 1/(1 + error), would give little selection pressure.
            cumulative_fitness[i] = (cumulative_fitness[i - 1] if i else 0.0) + 1.0 / (1e-9 + error) ** 4
        for i in range(population_size):
            _copy_chromosome(parents, draw_weighted_index(rng, cumulative_fitness) if i else elite_index, population, i)
        for i in range(1, population_size):
            _apply_operators(rng, population, i, alphabet)
