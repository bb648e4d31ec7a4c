import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import httpx

HAS_CTRL_C = sys.platform != "win32"  # Windows can't send it to one process alone


@contextmanager
def serving(store, *options):
    """A client of a real `polyseme serve` on loopback."""
    command = [sys.executable, "-m", "polyseme", "serve", store.path, "--port", "0", "--json"]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.send_signal(signal.SIGINT if HAS_CTRL_C else signal.SIGTERM)
        assert server.wait(30) == 0 or not HAS_CTRL_C
