"""The processes that read a large input end with their parent, however that ends."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from polyseme.errors import PolysemeError
from polyseme.runtime.executor import ProcessExecutor

# As users write scripts: without a `__main__` guard.
SCRIPT = """
import os, signal, time
from polyseme.runtime.executor import ProcessExecutor

signal.signal(signal.SIGINT, signal.default_int_handler)  # which a background job lacks
try:
    for pid in ProcessExecutor(2).map(lambda wait: time.sleep(wait) or os.getpid(), [0, 600, 600]):
        print(pid, flush=True)
except KeyboardInterrupt:
    print("stopped")
"""


def test_results_come_in_order_from_other_processes():
    results = list(ProcessExecutor(2).map(lambda number: (number, os.getpid()), range(9)))
    assert [number for number, _ in results] == list(range(9))
    assert os.getpid() not in {pid for _, pid in results}


def test_a_process_that_dies_gives_a_clear_error():
    with pytest.raises(PolysemeError, match="lack of memory"):
        list(ProcessExecutor(2).map(os._exit, [1]))


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize("is_ctrl_c", [True, False])
def test_no_process_outlives_its_parent(tmp_path, is_ctrl_c):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, script], start_new_session=True, **pipes) as parent:
        helper = psutil.Process(int(parent.stdout.readline()))
        if is_ctrl_c:
            os.killpg(parent.pid, signal.SIGINT)
        else:
            parent.kill()
        # The helpers hold the pipes too, so these close only when all have ended.
        printed, errors = parent.communicate(timeout=60)
    assert not helper.is_running() or helper.status() == psutil.STATUS_ZOMBIE
    if is_ctrl_c:
        assert (printed, errors) == ("stopped\n", "")
