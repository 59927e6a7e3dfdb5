"""Headless Chromium, driven through ChromeDriver."""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from urllib.request import ProxyHandler, Request, build_opener

import pytest

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Browser:
    def __init__(self, port, profile):
        self.address = f"http://127.0.0.1:{port}/session"
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # it will not start in its sandbox then
        flags = [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * as_root]
        wanted = {
            "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags},
            "goog:loggingPrefs": {"performance": "ALL", "browser": "ALL"},
        }
        self.address += "/" + self.ask("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def ask(self, path, method="POST", **body):
        request = Request(self.address + path, json.dumps(body).encode(), method=method)
        with build_opener(ProxyHandler({})).open(request, timeout=120) as reply:
            return json.load(reply)["value"]

    def devtools(self, command, **parameters):
        return self.ask("/goog/cdp/execute", cmd=command, params=parameters)

    def run(self, script):
        return self.ask("/execute/sync", script=script, args=[])

    def open(self, path, width):
        """Gives the addresses that the page asked for, itself included."""
        self.devtools(
            "Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False
        )
        self.ask("/url", url=path.as_uri())
        events = [
            json.loads(entry["message"])["message"] for entry in self.ask("/se/log", type="performance")
        ]
        sent = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
        return [one["request"]["url"] for one in sent if one["documentURL"] == path.as_uri()]


@contextmanager
def headless(profile):
    with subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True) as driver:
        try:
            started = (re.search(r"successfully on port (\d+)", line) for line in driver.stdout)
            browser = Browser(next(filter(None, started))[1], profile)
            try:
                yield browser
            finally:
                browser.ask("", "DELETE")
        finally:
            driver.terminate()


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium and chromedriver are not installed")
    with headless(tmp_path_factory.mktemp("profile")) as browser:
        yield browser
