"""The ordered map in this process's threads."""

import inspect
import signal
import subprocess
import sys
import threading
import time

import pytest

from polyseme.cli import as_flag
from polyseme.errors import option, spelling_options
from polyseme.runtime.executor import LocalExecutor, connect, thread_number
from polyseme.runtime.supervision import checkpoint

PATIENCE = 30  # seconds, reached only if a test fails


class EndlessTask:
    """A task that only a checkpoint can end."""

    def __init__(self):
        self.started = threading.Event()
        self.was_stopped = False

    def __call__(self):
        self.started.set()
        deadline = time.monotonic() + PATIENCE
        try:
            while time.monotonic() < deadline:
                checkpoint()
                time.sleep(0.001)
        except BaseException:
            self.was_stopped = True
            raise


def call(task):
    return task()


def test_tasks_run_in_dask_with_the_callers_context():
    def task(name):
        modules = {frame.frame.f_globals["__name__"] for frame in inspect.stack(0)}
        return option(name), any(module.startswith("dask.") for module in modules)

    with spelling_options(as_flag):
        results = list(LocalExecutor().map(task, ["seed", "k"]))
    assert results == [("--seed", True), ("-k", True)]


def test_a_lone_task_does_not_import_dask():
    program = """
import sys
from polyseme.runtime.executor import IN_PROCESS
print(list(IN_PROCESS.map(abs, [-1])), "dask" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[1] False\n"


def test_items_that_look_like_dask_tasks_stay_as_they_are():
    items = [(abs, -1), ["call"], {"call": 1}]
    assert list(LocalExecutor().map(lambda item: item, items)) == items


def test_a_slow_task_delays_results_but_not_later_tasks():
    third_has_run = threading.Event()

    def task(number):
        if number == 0:
            assert third_has_run.wait(PATIENCE)
        if number == 2:
            third_has_run.set()
        return number

    assert list(LocalExecutor(2).map(task, range(9))) == list(range(9))


def test_each_of_so_many_threads_has_its_own_number():
    all_three_run = threading.Barrier(3, timeout=PATIENCE)

    def task(_):
        all_three_run.wait()
        return thread_number(), threading.get_ident()

    threads = set(LocalExecutor(3).map(task, range(12)))
    assert sorted(number for number, _ in threads) == [0, 1, 2]
    assert thread_number() is None


def test_items_are_taken_only_a_little_ahead_of_the_results():
    items = iter(range(100))
    results = LocalExecutor(2).map(abs, items)
    assert next(results) == 0
    assert next(items) == 3


def test_an_error_stops_an_earlier_task_and_is_the_one_raised():
    endless = EndlessTask()

    def fail():
        endless.started.wait(PATIENCE)
        raise ValueError("the cause")

    with pytest.raises(ValueError, match="the cause"):
        list(LocalExecutor(2).map(call, [endless, fail]))
    assert endless.was_stopped


def test_an_error_in_the_caller_stops_the_tasks(tmp_path):
    endless = EndlessTask()
    with pytest.raises(ValueError, match="in the caller"), connect(tmp_path, None, None) as local:
        results = local.map(call, [lambda: endless.started.wait(PATIENCE), endless])
        next(results)
        raise ValueError("in the caller")
    assert endless.was_stopped


def test_ctrl_c_stops_the_tasks():
    endless = EndlessTask()

    def press_ctrl_c():
        endless.started.wait(PATIENCE)
        signal.raise_signal(signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            list(LocalExecutor(2).map(call, [endless, press_ctrl_c]))
    finally:
        signal.signal(signal.SIGINT, handler)
    assert endless.was_stopped
