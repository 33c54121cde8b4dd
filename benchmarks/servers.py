"""Real servers on loopback, for the benchmarks and the tests."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

RELGROUND = (sys.executable, "-m", "relground")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    """Its first true value. A server that does not answer yet counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if value := condition():
                return value
        time.sleep(0.02)
    raise TimeoutError(f"it did not happen in {seconds} s")


@contextmanager
def started(command, port, env=None, cwd=None, ready="/readyz"):
    """Yields a client, with the server's `process`, its `log()` and its `seconds_to_ready`."""
    began = time.perf_counter()
    with (
        tempfile.NamedTemporaryFile("a") as log,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False) as client,
    ):
        client.log = Path(log.name).read_text
        client.process = process = psutil.Popen(
            [*map(str, command)],
            env=os.environ | (env or {}),
            cwd=cwd,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            wait_until(lambda: process.poll() is not None or client.get(ready).is_success, 90)
            if process.poll() is not None:
                raise RuntimeError(f"the server ended:\n{client.log()}")
            client.seconds_to_ready = time.perf_counter() - began
            yield client
        finally:
            if process.poll() is None:
                process.terminate()
                process.wait(60)


def serving(*arguments, command=RELGROUND, **options):
    port = free_port()
    return started([*command, "serve", "--port", port, *arguments], port, **options)


def crash(process):
    """SIGKILL for a server that was started here, and for its workers."""
    for own in [*process.children(recursive=True), process]:
        with suppress(psutil.NoSuchProcess):
            own.send_signal(signal.SIGKILL)
    process.wait(60)


def postgres_programs():
    """Their folder, or None. Debian keeps them off the path."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(own).resolve().parent for own in found if own), None)


class Postgres:
    """A cluster of its own in a temporary folder, which may be stopped and started."""

    def __enter__(self):
        self._folder, self.port, self._count = Path(tempfile.mkdtemp()), free_port(), 0
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-D", "data", "-A", "trust", "-U", "relground", "-E", "UTF8", "-N")
        self.start()
        return self

    def __exit__(self, *_):
        with suppress(subprocess.CalledProcessError):
            self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self._folder}"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")

    def stop(self):
        """As in a crash, with no checkpoint."""
        self._run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    @contextmanager
    def frozen(self):
        """Its connections stay open, but nothing answers on them."""
        main = psutil.Process(int((self._folder / "data/postmaster.pid").read_text().split()[0]))
        main.suspend()
        processes = [main, *main.children()]
        try:
            for process in processes:
                process.suspend()
            yield
        finally:
            for process in processes:
                process.resume()

    def new_database(self):
        self._count += 1
        name = f"rules{self._count}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "relground", name)
        return f"postgresql://relground:hushed@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)
