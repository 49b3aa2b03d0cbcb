"""Threads for the columns or batches of a large table. Arrow releases the GIL while it converts one."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

# Smaller items gain nothing. Larger ones raise the peak memory, because each thread's heap retains their temporaries.
THREADED_ROW_COUNTS = range(10_000, 300_001)
THREAD_COUNT = 2  # more would wait for the GIL between Arrow's calls


def map_in_threads[T, R](function: Callable[[T], R], items: Iterable[T], row_count: int) -> Iterator[R]:
    """Yield the results in order, with few of them in memory. `row_count` is the size of an item."""
    if row_count not in THREADED_ROW_COUNTS:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        yield from pool.map(function, items, buffersize=2 * THREAD_COUNT)
