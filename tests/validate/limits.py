"""Forecasts for --slow-tier disk, against databases that run under a cgroup's memory limit.

Each has one busy client, and so little cache of its own that its read() calls count its work. Its
slowdown is the time that the limit adds to that work, over the CPU time that it takes without.
"""

import contextlib
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import BUILD, HERE, MIB, cpu_seconds, heading, mib, output_of, plan, recording, row, started, wait_until, with_interval

ROWS = 1_000_000  # of 1,000 bytes
SHARES = (0.75, 0.5, 0.25)  # of what the database holds
WINDOW_SECONDS = 5


class Cgroup:
    """A memory cgroup below our own, of either version."""

    def __init__(self):
        own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().split())
        parent = f"/sys/fs/cgroup/memory{own['memory']}" if "memory" in own else f"/sys/fs/cgroup{own['']}"
        self.folder = Path(parent, f"validate-{os.getpid()}")
        self.limit_file = self.folder / ("memory.limit_in_bytes" if "memory" in own else "memory.max")
        self.folder.mkdir()

    def around(self, *command):
        return ["sh", "-c", f'echo $$ >{self.folder}/cgroup.procs && exec "$@"', "sh", *map(str, command)]

    def totals(self):
        """Its read() calls, its CPU seconds, and the time."""
        pids = (self.folder / "cgroup.procs").read_text().split()
        calls = sum(int(Path(f"/proc/{pid}/io").read_text().split("syscr:")[1].split()[0]) for pid in pids)
        return calls, sum(map(cpu_seconds, pids)), time.monotonic()

    def measure(self, seconds):
        """The time and the CPU time for each call, in the median second: a shared host pauses now and then."""
        readings = []
        for _ in range(seconds):
            before = self.totals()
            time.sleep(1)
            calls, cpu, wall = (now - then for now, then in zip(self.totals(), before))
            readings.append((wall / max(calls, 1), cpu / max(calls, 1)))
        return tuple(map(statistics.median, zip(*readings)))

    def remove(self):
        wait_until(lambda: not (self.folder / "cgroup.procs").read_text())
        self.folder.rmdir()


def charge_cache_to(cgroup, folder):
    """Page cache counts against the cgroup that first read it. Databases fill it page by page."""
    os.sync()
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    for path in files:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    read_all = ("import os, sys\nfor path in sys.argv[1:]:\n    file = open(path, 'rb')\n"
                "    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)\n    while file.read(1 << 18): pass")
    output_of(cgroup.around(sys.executable, "-c", read_all, *files))


@contextlib.contextmanager
def sqlite(cgroup, folder, is_skewed):
    fill = f"insert into data select value, randomblob(1000) from generate_series(1, {ROWS})"
    output_of(["sqlite3", f"{folder}/db", f"create table data(key integer primary key, value blob); {fill}"])
    charge_cache_to(cgroup, folder)
    with started(cgroup.around(sys.executable, HERE / "sqlite_reader.py", f"{folder}/db", ROWS, 0.99 if is_skewed else 0)):
        yield


@contextlib.contextmanager
def rocksdb(cgroup, folder, is_skewed):
    bench = ["db_bench", f"--db={folder}", f"--num={ROWS}", "--value_size=1000", "--compression_type=none"]
    output_of([*bench, "--benchmarks=fillseq,compact", "--disable_wal"])
    charge_cache_to(cgroup, folder)
    # Under this load, the keys up to rank r get a share of the reads that goes as r to the 0.2.
    load = ["--benchmarks=mixgraph", "--mix_get_ratio=1", "--mix_put_ratio=0", "--mix_seek_ratio=0",
            f"--key_dist_a={ROWS ** -0.2}", "--key_dist_b=0.2"] if is_skewed else ["--benchmarks=readrandom"]
    with started(cgroup.around(*bench, *load, "--use_existing_db", "--readonly", "--cache_size=1048576", "--duration=3600"),
                 stderr=subprocess.DEVNULL):
        yield


@contextlib.contextmanager
def postgresql(cgroup, folder, is_skewed):
    tools = max(Path("/usr/lib/postgresql").glob("*/bin"))
    shutil.chown(folder, "postgres")
    # On two CPUs, the cost of waking each other changes by half with where the scheduler puts them.
    as_owner = ["taskset", "-c", "0", "setpriv", "--reuid=postgres", "--regid=postgres", "--init-groups", "env", f"PGHOST={folder}"]
    settings = ["listen_addresses=", f"unix_socket_directories={folder}", "shared_buffers=16MB", "fsync=off", "autovacuum=off"]
    server = [*as_owner, f"{tools}/postgres", "-D", f"{folder}/data", *(f"--{each}" for each in settings)]
    quiet = {"cwd": folder, "stderr": subprocess.DEVNULL}

    def is_up():
        return subprocess.run([*as_owner, f"{tools}/pg_isready", "-q"], cwd=folder).returncode == 0

    output_of([*as_owner, f"{tools}/initdb", "--no-sync", f"{folder}/data"], cwd=folder)
    with started(server, signal.SIGINT, **quiet):
        wait_until(is_up)
        output_of([*as_owner, f"{tools}/pgbench", "-i", "-q", "--unlogged-tables", "-s", "70"], cwd=folder)
    charge_cache_to(cgroup, f"{folder}/data/base")
    key = "permute(random_zipfian(1, 7000000, 1.001), 7000000) + 1" if is_skewed else "random(1, 7000000)"
    Path(folder, "load.sql").write_text(f"\\set key {key}\nselect abalance from pgbench_accounts where aid = :key;\n")
    with started(cgroup.around(*server), signal.SIGINT, **quiet):
        wait_until(is_up)
        with started([*as_owner, f"{tools}/pgbench", "-n", "-M", "prepared", "-T", "3600", "-f", "load.sql"], **quiet):
            yield


def disk_reads(folder):
    """How many its disk has done, and their microseconds."""
    device = os.stat(folder).st_dev
    words = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat").read_text().split()
    return int(words[0]), 1000 * int(words[3])


def time_when_level(cgroup):
    """The mean of the last two windows, once they are within 5% of each other."""
    times = [cgroup.measure(WINDOW_SECONDS)[0] for _ in range(3)]
    while abs(times[-1] / times[-2] - 1) > 0.05 and len(times) < 8:
        times.append(cgroup.measure(WINDOW_SECONDS)[0])
    return (times[-1] + times[-2]) / 2


@contextlib.contextmanager
def cpus_kept_awake():
    """A virtual CPU that halts for a read is slower afterwards, by a half at one time and not at another.

    The scheduler shares a CPU out between sessions first, and PostgreSQL's back ends each have their own.
    So the idle loops get sessions too, of the lowest weight.
    """
    loop = "echo 19 >/proc/self/autogroup; while :; do :; done"
    with contextlib.ExitStack() as stack:
        for cpu in sorted(os.sched_getaffinity(0))[:2]:
            stack.enter_context(started(["taskset", "-c", str(cpu), "chrt", "--idle", "0", "sh", "-c", loop], start_new_session=True))
            time.sleep(0.2)  # the kernel may take only one such weight in 0.1 s
        yield


def check_trial(cgroup, path, size, measured):
    """The reader's read() calls are its progress, as for the harness."""
    reader, limit = (cgroup.folder / "cgroup.procs").read_text().split()[0], cgroup.limit_file.read_text()
    trial = json.loads(output_of([BUILD / "memtype", "trial", "-G", cgroup.folder, "-i", path, "--slow-tier", "disk",
                                  "--fast", f"{size // MIB:.0f}M", "--progress", f"sed -n 's/syscr: //p' /proc/{reader}/io", "--apply",
                                  "--steps", "1", "--step-time", "10", "--stop-above", "1000", "--format", "json"]))
    found = trial["steps"][-1]["measured"]
    return row(abs(found["estimate"] / measured - 1) <= 0.3 and cgroup.limit_file.read_text() == limit, "SQLite, Zipf, by `trial`",
               mib(size), f"{measured:.0%}", with_interval(found, 0), f"{found['estimate'] / measured:.2f}", "")


def measure_limit(cgroup, folder, limit):
    """The time for each call under the limit, and the microseconds of a disk's read meanwhile."""
    cgroup.limit_file.write_text(str(limit))
    before = disk_reads(folder)
    limited_time = time_when_level(cgroup)
    reads, microseconds = (now - then for now, then in zip(disk_reads(folder), before))
    return limited_time, microseconds / max(reads, 1)


def check(name, database, is_skewed):
    """The machine's speed wanders, so the run without a limit is timed before and after."""
    path, cgroup, results, slowdowns = recording(name), Cgroup(), [], []
    no_limit = cgroup.limit_file.read_text()
    try:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, database(cgroup, folder, is_skewed), cpus_kept_awake():
            time.sleep(3)
            held = plan("-G", cgroup.folder, "--slow-tier", "disk", "-o", path)["workload"]["resident_bytes"]
            answers = [plan("-i", path, "--slow-tier", "disk", "--headroom", 0, "--fast", f"{share * held // MIB:.0f}M") for share in SHARES]
            before = cgroup.measure(WINDOW_SECONDS)
            limited = [measure_limit(cgroup, folder, answer["services"][0]["memory_high_bytes"]) for answer in answers]
            cgroup.limit_file.write_text(no_limit)
            charge_cache_to(cgroup, f"{folder}/data/base" if database is postgresql else folder)
            free_time, cpu_time = map(statistics.mean, zip(before, cgroup.measure(WINDOW_SECONDS)))
            for share, answer, (limited_time, microseconds) in zip(SHARES, answers, limited):
                measured = (limited_time - free_time) / cpu_time
                ratio = answer["slowdown"]["estimate"] / measured
                results.append(row(0.6 <= ratio <= 1.6, name, f"{mib(share * held)} of {held / MIB:,.0f}", f"{measured:.0%}",
                                   with_interval(answer["slowdown"], 0), f"{ratio:.2f}", f"{microseconds:.0f} µs"))
                slowdowns.append(measured)
            if database is sqlite and is_skewed:
                results.append(check_trial(cgroup, path, SHARES[1] * held, slowdowns[1]))
    finally:
        cgroup.remove()
    return results


def rows(wanted):
    databases = {"SQLite": sqlite, "RocksDB": rocksdb, "PostgreSQL": postgresql}
    chosen = [(f"{name}, {load}", database, load == "Zipf") for name, database in databases.items()
              for load in ("Zipf", "even") if wanted(f"disk {name} {load}")]
    if chosen:
        heading("Database", "DRAM", "Measured slowdown", "Forecast", "Ratio", "A read took")
    return [is_good for arguments in chosen for is_good in check(*arguments)]
