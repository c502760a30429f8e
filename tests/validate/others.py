"""Whether plans of one server agree, and whether a stream's traffic is found."""

import contextlib
import itertools
import os
import tempfile
import time

from harness import cpu_seconds, heading, mib, plan, ready, recording, row, started, wait_until, workload


@contextlib.contextmanager
def memcached(gets_a_second):
    with tempfile.TemporaryDirectory() as folder:
        socket = f"{folder}/socket"
        # The crawler sweeps all items every few minutes, so only some plans would have that stretch.
        options = ["-m", "2048", "-t", "1", "-o", "no_lru_crawler"]
        # On two CPUs of a virtual machine, waking the client takes from none to two thirds of the server's time.
        one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
        with started([*one_cpu, "memcached", "-u", "root", "-s", socket, *options]) as server:
            wait_until(lambda: os.path.exists(socket))
            # A fresh server's lists are in the order of its memory. As gets shuffle them, each touches more pages.
            with ready([*one_cpu, workload("cache_client"), socket, "900000", "0.99", str(gets_a_second), "20000000"]):
                time.sleep(5)
                yield server


def cpu_seconds_a_get():
    rate, seconds = 40000, 10
    with memcached(rate) as server:
        before = cpu_seconds(server.pid)
        time.sleep(seconds)
        return (cpu_seconds(server.pid) - before) / (rate * seconds)


def check_repeats():
    heading("memcached, Zipf", "Busy", "Watched for", "Answer", "Interval", "Estimate")
    answers = []
    with memcached(0.1 / cpu_seconds_a_get()) as server:
        for run in (1, 2, 3):
            before = cpu_seconds(server.pid)
            answer = plan("-p", server.pid, "-o", recording(f"memcached {run}"))
            answer["busy"] = (cpu_seconds(server.pid) - before) / answer["observed_seconds"]
            answers.append(answer)
    sizes = [answer["workload"] for answer in answers]
    return [row(all(other["dram_bytes_low"] <= size["dram_bytes"] <= other["dram_bytes_high"] for other in sizes),
                f"Plan {run}", f"{answer['busy']:.0%}", f"{answer['observed_seconds']:.0f} s", mib(size["dram_bytes"]),
                f"{mib(size['dram_bytes_low'])} to {mib(size['dram_bytes_high'])}",
                mib(next(point["bytes"] for point in answer["curve"] if point["slowdown"] <= 0.05)))
            for run, answer, size in zip(itertools.count(1), answers, sizes)]


def check_stream(loop, pages):
    path = recording(f"{loop} {pages}")
    with ready([workload("triad"), "512", "12", pages, *(["dot"] if loop == "dot" else [])]) as process:
        found = plan("-p", process.pid, "--duration", 10, "-o", path)["memory_bytes_per_second"]
        truth = float(process.stdout.readline())
    slowdown = plan("-i", path, "--fast", "4K", "--slow-bandwidth", f"{truth / 8e6:.0f}MB/s")["slowdown"]["estimate"]
    return row(0.5 <= found / truth <= 2 and slowdown >= 2, f"{loop}, on {pages} pages", f"{truth / 1e9:.1f} GB/s",
               f"{found / 1e9:.1f} GB/s", f"{1 + slowdown:.1f} times as long")


def rows(wanted):
    results = check_repeats() if wanted("repeats") else []
    if wanted("stream"):
        heading("Loop", "Traffic", "Found", "Forecast on a tier with an eighth of that")
        results += [check_stream(loop, pages) for loop in ("triad", "dot") for pages in ("small", "huge")]
    return results
