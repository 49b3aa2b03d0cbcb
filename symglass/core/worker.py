"""A second process that imports and initializes slow libraries while the first one computes.

`ProcessPoolExecutor` would also start a resource tracker, import the main script again, and leave its process running
if the parent is killed. This worker exits when its standard input is closed.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from symglass.core.process import configure_process

# The arguments are the parent's `sys.path`, so that both processes import the same code.
_WORKER_CODE = "import sys; sys.path[:] = sys.argv[1:]; from symglass.core.worker import serve_calls; serve_calls()"


def _send_message(stream: IO[bytes], message: Any) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def serve_calls() -> None:
    """Run the initializer, and then each call on standard input. Any exception ends the process."""
    configure_process()
    requests, responses, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    try:
        pickle.load(requests)()
        while True:
            _send_message(responses, pickle.load(requests)())
    finally:
        os._exit(0)  # the parent waits for the exit, so the interpreter's teardown is skipped


class Worker:
    """Runs pure functions one at a time. Without a running `process`, the caller runs them and gets their errors."""

    def __init__(self, process: subprocess.Popen[bytes] | None = None) -> None:
        self.process = process

    def submit[T](self, function: Callable[..., T], *args: Any) -> Callable[[], T]:
        """Start the call, and return a function that waits for its result. Call that before the next `submit`."""
        call = partial(function, *args)
        self.send_call(call)
        return partial(self._receive_result, call)

    def send_call(self, call: Callable[[], object]) -> None:
        if self.process and self.process.stdin:
            with suppress(OSError):
                _send_message(self.process.stdin, call)

    def _receive_result[T](self, call: Callable[[], T]) -> T:
        if self.process and self.process.stdout:
            with suppress(EOFError, pickle.UnpicklingError):
                return pickle.load(self.process.stdout)
        return call()


def _stop_process(process: subprocess.Popen[bytes]) -> None:
    """Close the pipes and wait. A signal could interrupt a library while it holds the lock file of its cache."""
    with suppress(OSError), process:
        pass


@contextmanager
def open_worker(initializer: Callable[[], object], thread_count: int | None) -> Iterator[Worker]:
    """Yield a worker that starts by calling `initializer`. It has no process if only one thread is available."""
    with ExitStack() as stack:
        worker = Worker()
        # In an application that embeds Python, `sys.executable` is that application.
        is_python = "python" in Path(sys.executable or "").name.lower()
        if is_python and (thread_count or os.process_cpu_count() or 1) > 1:
            with suppress(OSError):
                worker.process = subprocess.Popen(
                    [sys.executable, "-c", _WORKER_CODE, *sys.path],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,  # Ctrl-C stops only the search, whose results are still written
                )
                stack.callback(_stop_process, worker.process)
        worker.send_call(initializer)
        yield worker
