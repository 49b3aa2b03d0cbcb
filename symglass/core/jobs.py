"""Independent jobs run through joblib, so that `joblib.parallel_config(backend="dask")` sends them to a cluster."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from itertools import takewhile
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import BACKENDS, get_active_backend

from symglass.core.context import RunContext
from symglass.core.process import configure_process

LOCAL_BACKENDS = ("loky", "multiprocessing", "sequential", "threading")


def is_cluster_backend() -> bool:
    return not any(type(get_active_backend()[0]) is BACKENDS.get(name) for name in LOCAL_BACKENDS)


class _CancellableParallel(Parallel):
    context: RunContext

    def _wait_retrieval(self) -> bool:
        # joblib has no public cancellation hook. It calls this method every 10 ms while it waits for a result.
        self.context.raise_if_cancelled()
        return super()._wait_retrieval()


def _load_module(name: str) -> None:
    import_module(name)


def preload_module(name: str, worker_count: int | None) -> None:
    """Import the module `name` here and in joblib's workers at once. Later calls of `run_jobs` reuse those workers."""
    results = run_jobs([delayed(_load_module)(name)] * effective_n_jobs(worker_count or -1), worker_count, RunContext())
    _load_module(name)
    list(results)


def run_jobs(jobs: Sequence[Any], worker_count: int | None, context: RunContext) -> Iterator[Any]:
    """Yield the results in submission order. Cancelling `context` aborts the outstanding jobs."""
    return_as = "generator" if get_active_backend()[0].supports_return_generator else "list"
    options = {"initializer": configure_process} if type(get_active_backend()[0]) is BACKENDS["loky"] else {}
    parallel = _CancellableParallel(worker_count or -1, batch_size=1, return_as=return_as, **options)
    parallel.context = context
    # Without workers, joblib runs the jobs in this thread, so `takewhile` stops it between two of them.
    return iter(parallel(takewhile(lambda _: not context.is_cancelled, jobs)))
