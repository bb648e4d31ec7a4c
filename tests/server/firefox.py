"""A system's own Firefox, driven over WebDriver BiDi. Playwright needs a build of its own."""

import asyncio
import json
import re
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from tornado.websocket import websocket_connect


def run_in_firefox(url, script, download):
    """Return the text that `script`, a promise, resolves to, once the file `download` has come."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("needs Firefox")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        settings = {"folderList": 2, "dir": str(download.parent)}
        lines = (
            f'user_pref("browser.download.{name}", {json.dumps(value)});\n'
            for name, value in settings.items()
        )
        Path(profile, "user.js").write_text("".join(lines))
        command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as firefox:
            try:
                notices = (re.search(r"ws://\S+", line) for line in firefox.stderr)
                address = next(filter(None, notices))[0]
                # Playwright may have an event loop running in this thread.
                with ThreadPoolExecutor(1) as pool:
                    text = pool.submit(asyncio.run, _evaluate(address, url, script)).result()
                for _ in range(600):
                    if download.exists() and download.stat().st_size:
                        return text
                    time.sleep(0.1)
                pytest.fail(f"{download.name} never came")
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
