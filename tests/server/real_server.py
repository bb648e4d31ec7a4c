import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import httpx

HAS_CTRL_C = sys.platform != "win32"  # Windows can't send it to one process alone


class Client(httpx.Client):
    """A client of the server that has printed this line of JSON."""

    def __init__(self, line):
        announced = json.loads(line)
        self.url = announced["url"]
        self.token = announced["token"]
        self.site = self.url.partition("#")[0].removesuffix("/") + "/"
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        super().__init__(base_url=self.site, headers=headers, trust_env=False, timeout=60)


@contextmanager
def serving(store, *options):
    """A client of a real `polyseme serve` on loopback."""
    command = [sys.executable, "-m", "polyseme", "serve", store.path, "--port", "0", "--json"]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE) as server:
        try:
            with Client(server.stdout.readline()) as client:
                yield client
        finally:
            server.send_signal(signal.SIGINT if HAS_CTRL_C else signal.SIGTERM)
        assert server.wait(30) == 0 or not HAS_CTRL_C
