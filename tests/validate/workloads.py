"""Real programs under loads whose need for DRAM is known by construction."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

MIB = 1 << 20
HOT_PART = 10  # a skewed load sends 99 requests in 100 to one tenth of the data
PROGRAMS = Path(__file__).parent / "programs"


@dataclass
class Running:
    pid: int
    truth: int
    output: IO[str] | None = None


@contextlib.contextmanager
def started(command: list[str], **options: Any) -> Iterator["subprocess.Popen[str]"]:
    """Runs a command in a process group of its own. It ends afterwards, or if this program dies."""
    # PostgreSQL must remove its shared memory, and does so at once on SIGINT.
    ending = signal.SIGINT if "user" in options else signal.SIGKILL
    options.setdefault("stdout", subprocess.DEVNULL)
    # A shell's background job ignores SIGINT, and its children would inherit that.
    guarded = [shutil.which("setpriv") or "setpriv", "--pdeathsig", ending.name, "/usr/bin/env", "--default-signal", *command]
    process = subprocess.Popen(guarded, text=True, start_new_session=True, **options)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, ending)
        process.wait()


def output_of(command: list[str], **options: Any) -> str:
    return str(subprocess.run(command, check=True, text=True, capture_output=True, **options).stdout)


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("a server did not start")
        time.sleep(0.1)


@contextlib.contextmanager
def announcing(command: list[str]) -> Iterator[Running]:
    """A program that prints "ready" and its need."""
    with started(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        yield Running(process.pid, int(process.stdout.readline().split()[1]), process.stdout)


@contextlib.contextmanager
def table(language: str, skewed: bool, records: int = 1_500_000) -> Iterator[Running]:
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/table"
        build, run = {
            "java": (["javac", "-d", folder, "Table.java"], ["java", "-Xmn128m", "-Xms3g", "-Xmx3g", "-cp", folder, "Table"]),
            "python": (["true"], ["python3", str(PROGRAMS / "table.py")]),
            "node": (["true"], ["node", str(PROGRAMS / "table.js")]),
            "go": (["go", "build", "-o", program, "table.go"], [program]),
            "rust": (["rustc", "-O", "-o", program, "table.rs"], [program]),
            "c++": (["g++", "-O2", "-o", program, "table.cc"], [program]),
        }[language]
        output_of(build, cwd=PROGRAMS)
        with announcing([*run, str(records), str(records // HOT_PART if skewed else records)]) as running:
            time.sleep(2)  # for compilers and collectors to settle
            yield running


@contextlib.contextmanager
def redis(skewed: bool, keys: int = 1_500_000, pipeline: int = 32) -> Iterator[Running]:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        socket = f"{folder}/socket"
        server = stack.enter_context(started(["redis-server", "--port", "0", "--unixsocket", socket, "--save", "", "--dir", folder]))
        wait_until(lambda: os.path.exists(socket))
        fill = "for key = 0, ARGV[1] - 1 do redis.call('set', string.format('key:%012d', key), string.rep('x', 1000)) end"
        output_of(["redis-cli", "-s", socket, "eval", fill, "0", str(keys)])
        memory = dict(line.split(":") for line in output_of(["redis-cli", "-s", socket, "info", "memory"]).split() if ":" in line)
        used, index = int(memory["used_memory"]), 8 << (keys - 1).bit_length()

        def load(among: int, clients: int, depth: int) -> None:
            command = ["redis-benchmark", "-s", socket, "-l", "-q", "-n", "100000000", "-t", "get"]
            stack.enter_context(started([*command, "-r", str(among), "-c", str(clients), "-P", str(depth)]))

        load(keys // HOT_PART if skewed else keys, 8, pipeline)
        if skewed:
            load(keys, 1, 1)
        time.sleep(2)
        yield Running(server.pid, (used - index) // HOT_PART + index if skewed else used)


@contextlib.contextmanager
def postgres(skewed: bool, scale: int = 50, protocol: str = "prepared") -> Iterator[Running]:
    """pgbench's accounts, all in shared buffers. A transaction reads one by its key."""
    tools = max(Path("/usr/lib/postgresql").glob("*/bin"))
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        shutil.chown(folder, "postgres")
        as_owner: dict[str, Any] = {"user": "postgres", "cwd": folder, "env": {"PGHOST": folder}}
        output_of([f"{tools}/initdb", "--no-sync", "data"], **as_owner)
        settings = ["listen_addresses=", f"unix_socket_directories={folder}", f"shared_buffers={scale * 20}MB", "fsync=off", "autovacuum=off", "huge_pages=off"]
        server = stack.enter_context(started([f"{tools}/postgres", "-D", "data", *(f"--{each}" for each in settings)], stderr=subprocess.DEVNULL, **as_owner))
        wait_until(lambda: subprocess.run([f"{tools}/pg_isready", "-q"], check=False, **as_owner).returncode == 0)
        output_of([f"{tools}/pgbench", "-i", "-q", "--unlogged-tables", "-s", str(scale)], **as_owner)
        warm = "create extension pg_prewarm; select 8192 * (pg_prewarm('pgbench_accounts') + pg_prewarm('pgbench_accounts_pkey'))"
        used = int(output_of([f"{tools}/psql", "-qAtc", warm], **as_owner))
        accounts = scale * 100_000
        among = f"case when random(1, 100) = 1 then {accounts} else {accounts // HOT_PART} end" if skewed else accounts
        script = Path(folder, "load.sql")
        script.write_text(f"\\set key random(1, {among})\nselect abalance from pgbench_accounts where aid = :key;\n")
        stack.enter_context(started([f"{tools}/pgbench", "-n", "-M", protocol, "-c", "4", "-T", "3600", "-f", str(script)], stderr=subprocess.DEVNULL, **as_owner))
        time.sleep(10)  # for each backend to map the buffers
        yield Running(server.pid, used // HOT_PART if skewed else used)
