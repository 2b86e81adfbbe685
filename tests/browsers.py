"""Stock browsers, without Playwright, which cannot drive Firefox. They run only in the tests' network namespace."""

import itertools
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

from websockets.sync.client import connect

from tests.peers import free_ports, needs_namespace, program, running

_FIREFOX_PREFERENCES = {
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
}


@contextmanager
def network_interface():
    """Gives the namespace an address besides loopback, as any computer has. Its cable leads nowhere."""
    needs_namespace()
    steps = "link add own type veth peer name end", "address add 192.0.2.1/24 dev own"
    for step in (*steps, "link set own up", "link set end up", "route add default dev own"):
        subprocess.run(["ip", *step.split()], check=True)
    try:
        yield
    finally:
        subprocess.run(["ip", "link", "delete", "own"], check=True)


@contextmanager
def site(folder):
    (port,) = free_ports(1)
    options = {"port": port, "stderr": subprocess.DEVNULL}
    with running(sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", folder, port, **options):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def _screen():
    """Yields its name. Without a screen, Firefox has nothing to share."""
    with running(
        program("Xvfb"), *["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "800x600x24"], stdout=subprocess.PIPE
    ) as server:
        yield f":{int(server.stdout.readline())}"
        server.terminate()  # so that it removes its socket
        server.wait()


@contextmanager
def _browser(name, *flags, folder, port=None, **environment):
    needs_namespace()
    environment = (
        os.environ
        | environment
        | {
            "HOME": str(folder),
            "MOZ_CRASHREPORTER_DISABLE": "1",
            "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1",
        }
    )
    options = {"env": environment, "stderr": subprocess.DEVNULL, "start_new_session": True, "port": port}
    with running(program(name), *flags, **options) as process:
        try:
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def chromium(folder, url):
    """With a test pattern for its camera."""
    flags = (
        "--headless --no-sandbox --disable-gpu --disable-background-networking --disable-component-update"
        " --no-proxy-server --use-fake-device-for-media-stream=fps=5 --use-fake-ui-for-media-stream"
        " --remote-debugging-port=0"
    )
    no_names = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return _browser("chromium", *flags.split(), no_names, f"--user-data-dir={folder / 'chromium'}", url, folder=folder)


@contextmanager
def firefox(folder):
    """Yields its tab. It has a test pattern for its camera, and its own defaults for ICE."""
    (profile := folder / "firefox").mkdir()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _FIREFOX_PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    (port,) = free_ports(1)
    with (
        _screen() as display,
        _browser(
            "firefox-esr",
            "--profile",
            profile,
            "--remote-debugging-port",
            port,
            folder=folder,
            port=port,
            DISPLAY=display,
        ),
        connect(f"ws://127.0.0.1:{port}/session", proxy=None, open_timeout=60, ping_interval=None) as socket,
    ):
        yield Tab(socket)


class Tab:
    """Driven over WebDriver BiDi."""

    def __init__(self, socket):
        self._socket, self._ids = socket, itertools.count()
        self._command("session.new", capabilities={})
        self._context = self._command("browsingContext.create", type="tab")["context"]

    def _command(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        reply = json.loads(self._socket.recv(timeout=120))
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, url):
        self._command("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, expression):
        options = {"target": {"context": self._context}, "awaitPromise": True, "userActivation": True}
        reply = self._command("script.evaluate", expression=expression, **options)
        assert reply["type"] == "success", reply["exceptionDetails"]["text"]
        return reply["result"].get("value")

    def wait_for(self, is_done, timeout_s=60):
        deadline_s = time.monotonic() + timeout_s
        while not is_done():
            assert time.monotonic() < deadline_s, self.evaluate("document.body.innerText")
            time.sleep(0.2)

    def wait_for_text(self, text):
        self.wait_for(lambda: text in self.evaluate("document.body.innerText"))

    def press(self, label):
        button = f"[...document.querySelectorAll('button')].find((each) => each.innerText === {label!r})"
        self.wait_for(lambda: self.evaluate(f"Boolean({button})"))
        self.evaluate(f"{button}.click()")
