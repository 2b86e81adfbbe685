"""Real servers, on loopback or in the tests' own namespaces."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import psutil
import psycopg
import pytest

# PostgreSQL and PgBouncer refuse to run as root, which is who the tests are in their namespace.
_AS_USER = ["unshare", "--map-user=1000", "--map-group=1000"] * (os.geteuid() == 0)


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

    def __init__(self, folder, host="127.0.0.1", **more):
        self.host = host
        names = ("rtsp", "rtsps", "rtmp", "rtmps", "srt", "webrtc", "webrtcLocalUDP")
        self.ports, self._folder = dict(zip(names, free_ports(len(names)), strict=True)), folder
        settings = {f"{name}Address": f"{host}:{port}" for name, port in self.ports.items()} | {
            "rtspTransports": ["tcp"],
            "hls": False,
            "webrtcIPsFromInterfaces": False,
            "webrtcAdditionalHosts": [host],
            "paths": {"all_others": {}},
        }
        (folder / "mediamtx.yml").write_text(json.dumps(settings | more))

    @contextmanager
    def running(self):
        with running(program("mediamtx"), "mediamtx.yml", port=self.ports["srt"], cwd=self._folder) as process:
            assert {each.laddr.ip for each in psutil.Process(process.pid).net_connections()} == {self.host}
            yield

    def playing(self, ffmpeg, clip, path):
        """`clip` must be H.264."""
        flags = ["-v", "fatal", "-re", "-stream_loop", "-1", "-i"]
        return running(
            ffmpeg, *flags, clip, *["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp"], self.url("rtsp", path)
        )

    def url(self, way, path):
        if way == "whep":
            return f"http://{self.host}:{self.ports['webrtc']}/{path}/whep"
        return f"{way}://{self.host}:{self.ports[way]}{'?streamid=read:' if way == 'srt' else '/'}{path}"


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


class Postgres:
    """It trusts whoever reaches `host`."""

    def __init__(self, folder, host="127.0.0.1", **settings):
        self._settings = [f"--{name}={value}" for name, value in settings.items()]
        self._data, self._host, (self._port,) = folder / "postgres", host, free_ports(1)
        flags = "--no-sync", "--auth=trust", "--username=unmask", "--encoding=UTF8", "--no-locale", self._data
        subprocess.run([*_AS_USER, program("initdb"), *flags], check=True, stdout=subprocess.DEVNULL)
        (self._data / "pg_hba.conf").write_text("host all all all trust\n")

    def _url(self, name):
        return f"postgresql://unmask@{self._host}:{self._port}/{name}?sslmode=disable"

    def start(self):
        flags = "-D", self._data, "-h", self._host, "-p", str(self._port), "-k", "", "-c", "timezone=Asia/Kolkata"
        self._process = subprocess.Popen(
            [*_AS_USER, program("postgres"), *flags, *self._settings], stderr=subprocess.DEVNULL
        )
        while True:
            try:
                return psycopg.connect(self._url("postgres")).close()
            except psycopg.OperationalError:
                assert self._process.poll() is None, "PostgreSQL did not start"
                time.sleep(0.05)

    def crash(self):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()

    def new_database(self):
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := f'test_{secrets.token_hex(4)}')}")
        return self._url(name)


@contextmanager
def pooler(folder, url):
    """Yields the same database's URL through PgBouncer. Each transaction gets another of its few connections."""
    server, (port,) = urlsplit(url), free_ports(1)
    (settings := folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={server.hostname} port={server.port} user={server.username}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 5\nserver_round_robin = 1\n"
    )
    with running(*_AS_USER, program("pgbouncer"), "-q", settings, port=port):
        yield server._replace(netloc=f"{server.username}@127.0.0.1:{port}").geturl()
