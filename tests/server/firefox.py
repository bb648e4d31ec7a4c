"""A system's own Firefox, driven over WebDriver BiDi. Playwright needs a build of its own."""

import asyncio
import json
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from tornado.websocket import websocket_connect


def run_in_firefox(url, script):
    """Open a page, and return the text that `script`, a promise, resolves to."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("needs Firefox")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as firefox:
            try:
                notices = (re.search(r"ws://\S+", line) for line in firefox.stderr)
                address = next(filter(None, notices))[0]
                # Playwright may have an event loop running in this thread.
                with ThreadPoolExecutor(1) as pool:
                    return pool.submit(asyncio.run, _evaluate(address, url, script)).result()
            finally:
                firefox.terminate()


async def _evaluate(address, url, script):
    connection = await websocket_connect(f"{address}/session")

    async def ask(method, **params):
        await connection.write_message(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(await asyncio.wait_for(connection.read_message(), 120))
        assert answer["type"] == "success", answer
        return answer["result"]

    await ask("session.new", capabilities={})
    tab = (await ask("browsingContext.create", type="tab"))["context"]
    await ask("browsingContext.navigate", context=tab, url=url, wait="complete")
    done = await ask(
        "script.evaluate", expression=script, target={"context": tab}, awaitPromise=True
    )
    connection.close()
    assert done["type"] == "success", done
    return done["result"]["value"]
