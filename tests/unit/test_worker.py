"""The worker process, and its fallback to the calling process."""

import os
import sys
from functools import partial

import pytest

from symglass.core.worker import open_worker


def test_calls_run_in_one_initialized_process(tmp_path):
    with open_worker(partial(os.chdir, tmp_path), 2) as worker:
        assert worker.submit(os.getpid)() == worker.process.pid
        assert worker.submit(print, "text that must not reach the pipe")() is None
        assert tmp_path.samefile(worker.submit(os.getcwd)())
        assert worker.submit(bytes.upper, b"a" * 10**6)() == b"A" * 10**6
    assert worker.process.returncode == 0


def test_one_thread_starts_no_process():
    with open_worker(int, 1) as worker:
        assert worker.submit(os.getpid)() == os.getpid()


def test_missing_interpreter_falls_back_to_the_caller(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    with open_worker(int, 2) as worker:
        assert worker.submit(os.getpid)() == os.getpid()


def test_exception_is_raised_in_the_caller_and_later_calls_succeed():
    with open_worker(int, 2) as worker:
        with pytest.raises(ValueError, match="invalid literal"):
            worker.submit(int, "text")()
        assert worker.submit(os.getpid)() == os.getpid()


def test_unread_result_does_not_block_the_exit():
    with open_worker(int, 2) as worker:
        worker.submit(bytes, 10**6)
    assert worker.process.returncode == 0
