"""Real media servers, on loopback."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

import psutil
import pytest


def program(name):
    return shutil.which(name) or pytest.skip(f"no {name} on PATH; .ci/run installs it")


def needs_namespace():
    if not os.environ.get("UNMASK_TEST_NAMESPACE"):
        pytest.skip("it needs a network namespace of its own, which tests/loopback-only could not make")


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def running(*command, port=None, **options):
    """With `port`, once that takes connections."""
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL} | options
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            while port and not any(each.laddr.port == port for each in psutil.Process(process.pid).net_connections()):
                assert process.poll() is None, f"{command[0]} did not start"
                time.sleep(0.05)
            yield process
        finally:
            process.kill()


class MediaServer:
    """MediaMTX. Its defaults listen on every interface."""

    def __init__(self, folder, **more):
        names = ("rtsp", "rtsps", "rtmp", "srt", "webrtc", "webrtcLocalUDP")
        self.ports, self._folder = dict(zip(names, free_ports(len(names)), strict=True)), folder
        settings = {f"{name}Address": f"127.0.0.1:{port}" for name, port in self.ports.items()} | {
            "rtspTransports": ["tcp"],
            "hls": False,
            "webrtcIPsFromInterfaces": False,
            "webrtcAdditionalHosts": ["127.0.0.1"],
            "paths": {"all_others": {}},
        }
        (folder / "mediamtx.yml").write_text(json.dumps(settings | more))

    @contextmanager
    def running(self):
        with running(program("mediamtx"), "mediamtx.yml", port=self.ports["srt"], cwd=self._folder) as process:
            assert {each.laddr.ip for each in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
            yield

    def playing(self, ffmpeg, clip, path):
        """`clip` must be H.264."""
        flags = ["-v", "fatal", "-re", "-stream_loop", "-1", "-i"]
        return running(
            ffmpeg, *flags, clip, *["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp"], self.url("rtsp", path)
        )

    def url(self, way, path):
        if way == "whep":
            return f"http://127.0.0.1:{self.ports['webrtc']}/{path}/whep"
        return f"{way}://127.0.0.1:{self.ports[way]}{'?streamid=read:' if way == 'srt' else '/'}{path}"


@contextmanager
def turn_server(folder, secret):
    """Yields coturn's port. Its relays lie on 127.0.0.3."""
    (port,) = free_ports(1)
    flags = (
        f"-n -L 127.0.0.1 -E 127.0.0.3 -p {port} --no-tls --no-dtls --no-cli --allow-loopback-peers -r test -l stdout"
    )
    files = "--pidfile", folder / "turn.pid", "--db", folder / "turn.db"
    with running(
        program("turnserver"), *flags.split(), *files, "--use-auth-secret", f"--static-auth-secret={secret}", port=port
    ):
        yield port
