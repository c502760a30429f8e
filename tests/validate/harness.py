"""What all parts of the validation use: processes, plans and the rows of a table."""

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

MIB = 1 << 20
HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("BUILD", HERE / "../../build")).resolve()
RESULTS = BUILD / "validate"


def workload(name):
    return str(BUILD / "workloads" / name)


@contextlib.contextmanager
def started(command, ending=signal.SIGKILL, **options):
    """Runs a command in a process group of its own, and ends that afterwards."""
    options.setdefault("stdout", subprocess.DEVNULL)
    options.setdefault("process_group", None if options.get("start_new_session") else 0)
    # A shell's background job ignores SIGINT, and its children would inherit that.
    process = subprocess.Popen(["env", "--default-signal", *command], text=True, **options)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, ending)
        process.wait()


@contextlib.contextmanager
def ready(command):
    """A program that prints a line once it has filled its memory."""
    with started(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


def output_of(command, **options):
    return subprocess.run(command, check=True, text=True, capture_output=True, **options).stdout


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("a server did not start")
        time.sleep(0.1)


def cpu_seconds(pid):
    return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def plan(*options):
    return json.loads(output_of([str(BUILD / "memtype"), "plan", "--format", "json", *map(str, options)]))


def recording(name):
    """Recordings are kept, so that a changed method can be tried on them."""
    RESULTS.mkdir(exist_ok=True)
    path = RESULTS / (name.replace(" ", "-") + ".data")
    path.unlink(missing_ok=True)
    return path


def heading(*titles):
    print(f"\n| {' | '.join(titles)} |\n|{'---|' * len(titles)}", flush=True)


def row(is_good, *cells):
    print(f"| {' | '.join(cells)}{'' if is_good else ' (out of bounds)'} |", flush=True)
    return is_good


def mib(size):
    return f"{size / MIB:,.0f} MiB"


def with_interval(slowdown, digits):
    return "{estimate:.{0}%} ({low:.{0}%} to {high:.{0}%})".format(digits, **slowdown)
