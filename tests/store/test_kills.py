"""Real signals to real processes, during a real Dask run."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from support import contents, synthetic_store

from polyseme import PolysemeError, Store

ROWS, UNIT = 1500, 50
COMMAND = f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
from polyseme.cli import main
from polyseme.indexer import plan
plan.UNIT_USAGES = {UNIT}
main()
"""
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def kill_the_job(job):
    job.kill()


def press_ctrl_c(job):
    os.killpg(job.pid, signal.SIGINT)


def kill_a_worker(job):
    children = psutil.Process(job.pid).children()
    next(child for child in children if "spawn_main" in " ".join(child.cmdline())).kill()


@pytest.mark.parametrize("strike", [kill_the_job, press_ctrl_c, kill_a_worker])
def test_the_same_command_finishes_the_job(tmp_path, strike):
    expected = contents(synthetic_store(tmp_path, rows=ROWS))
    store = Store.create(tmp_path / "struck", model="none")
    words = ["index", store.path, tmp_path / "0.jsonl", "--corpus", "corpus0", "--json"]
    command = [sys.executable, "-c", COMMAND, *words]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--workers", "2"], start_new_session=True, **pipes) as job:
        try:
            while len(store._handle.snapshot()) < 2 * UNIT:
                assert job.poll() is None
                time.sleep(0.005)
            with pytest.raises(PolysemeError, match=f"written by process {job.pid} on"):
                store.compact()
            strike(job)
            _, errors = job.communicate(timeout=120)  # which also waits for the workers to end
        finally:
            with suppress(ProcessLookupError):
                os.killpg(job.pid, signal.SIGKILL)
    committed = store.info().usages
    assert (job.returncode == 0) == (committed == ROWS) == (strike is kill_a_worker)
    assert strike is kill_the_job or "Traceback" not in errors
    assert store.verify().ok
    assert committed % UNIT == 0
    assert json.loads(subprocess.check_output(command))["added"] == ROWS - committed
    assert contents(store) == expected
