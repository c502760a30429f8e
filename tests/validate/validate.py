#!/usr/bin/env python3
"""Checks plans against workloads whose truth is known, and prints truth, answer and error.

usage: validate.py [PATTERN...]

Rows whose names match a shell pattern are run, or else all, which takes about an hour. It needs
root and a quiet machine, and exits with 1 if a row is outside its bounds.
"""

import fnmatch
import functools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True
import workloads  # noqa: E402
from workloads import MIB, Running  # noqa: E402

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("BUILD", HERE / "../../build")).resolve()
HEAP = str(BUILD / "workloads/sized_heap")
POINTS_MAX = 10
ROUNDS = 9
COMPILERS = {"java": "javac", "python": "python3", "node": "node", "go": "go", "rust": "rustc", "c++": "g++"}

Starter = Callable[[], AbstractContextManager[Running]]


@dataclass
class Result:
    truth: str
    answer: str
    error: str
    is_good: bool


def plan(pid: int, seconds: float, *options: str) -> Any:
    command = [str(BUILD / "memtype"), "plan", "-p", str(pid), "--duration", str(seconds), "--format", "json"]
    return json.loads(workloads.output_of([*command, *options]))


def heap(arguments: str, seconds: float = 3600) -> AbstractContextManager[Running]:
    words = arguments.split()
    return workloads.announcing([HEAP, *words[:3], str(seconds), *words[3:]])


def ratio_result(truth: int, answer: int, low: float, high: float) -> Result:
    ratio = answer / truth
    return Result(f"{truth / MIB:.0f} MiB", f"{answer / MIB:.0f} MiB", f"x{ratio:.2f}", low <= ratio <= high)


def points_result(truth: float, answer: float) -> Result:
    points = 100 * (answer - truth)
    return Result(f"{truth:.1%}", f"{answer:.1%}", f"{points:+.1f} points", abs(points) <= POINTS_MAX)


def check_size(start: Starter, seconds: float, low: float, high: float) -> Result:
    with start() as running:
        answer = plan(running.pid, seconds)["workload"]
    result = ratio_result(running.truth, answer["dram_bytes"], low, high)
    result.is_good &= answer["dram_bytes"] <= answer["resident_bytes"]
    return result


def check_length(start: Starter) -> Result:
    """The answer from 30 seconds stands in for the truth."""
    with start() as running:
        short, long = (plan(running.pid, seconds)["workload"]["dram_bytes"] for seconds in (30, 120))
    return ratio_result(short, long, 0.75, 1.25)


def step_ns(arguments: str, runs: int = 3) -> float:
    def once() -> float:
        with heap(arguments, 1) as running:
            assert running.output
            return float(running.output.readline())

    return statistics.median(once() for _ in range(runs))


def cached_step_ns(work: int) -> float:
    return step_ns(f"even 0.015625 0 {work}")


def check_waits(work: int) -> Result:
    """The truth is the part of a step's time that goes away when the heap fits in the cache."""
    arguments = f"even 1024 0 {work}"
    with heap(arguments) as running:
        answer = plan(running.pid, 5)["memory_wait_share"]
    return points_result(1 - cached_step_ns(work) / step_ns(arguments), answer)


def mean_steps_ns(*heaps: str) -> list[float]:
    """The heaps take turns, since a shared host's speed wanders by as much as they differ."""
    rounds = [[step_ns(arguments, 1) for arguments in heaps] for _ in range(ROUNDS)]
    return [statistics.fmean(times) for times in zip(*rounds)]


def check_forecast(arguments: str) -> Result:
    """Small pages stand in for a slow tier: the workload is planned on huge ones, and then moved."""
    chase, cached = "even 2048 0 0", cached_step_ns(0)
    chase_small, chase_huge, small, huge = mean_steps_ns(chase, f"{chase} huge", arguments, f"{arguments} huge")
    factor = f"{(chase_small - cached) / (chase_huge - cached):.3f}x"
    with heap(f"{arguments} huge") as running:
        answer = plan(running.pid, 5, "--fast", "4K", "--slow-latency", factor)["slowdown"]["estimate"]
    return points_result(small / huge - 1, answer)


@functools.cache
def page_idle_plans() -> dict[str, tuple[int, Any]]:
    kernel = workloads.output_of([str(HERE / "page-idle-kernel.sh")]).strip()
    with tempfile.TemporaryDirectory() as folder:
        boot = [str(HERE / "../guest/boot"), "-m", "tiered", "-d", folder, str(HERE / "page-idle.sh")]
        workloads.output_of(boot, env={**os.environ, "GUEST_KERNEL": kernel, "BUILD": str(BUILD)})
        return {
            path.stem: (int(path.read_text()), json.loads(path.with_suffix(".json").read_text()))
            for path in Path(folder).glob("*.truth")
        }


def check_page_idle(name: str) -> Result:
    """An emulator's speed says nothing of waits, so this checks the working set."""
    truth, answer = page_idle_plans()[name]
    result = ratio_result(truth, answer["working_set"][-1]["bytes"], 0.9, 1.15)
    result.is_good &= answer["working_set_method"] == "page_idle"
    return result


def rows() -> Iterator[tuple[str, Callable[[], Result]]]:
    partial = functools.partial
    for arguments in ("even 2048 0", "even 256 0", "block 2048 256", "block 4096 64", "block 2048 256 0 huge",
                      "spread 2048 256", "write 2048 512", "chase 512 0", "holes 256 0", "forked 256 0"):
        yield f"heap {arguments}", partial(check_size, partial(heap, arguments), 20, 0.8, 1.5)
    yield "heap even 1024 0 4000", partial(check_size, partial(heap, "even 1024 0 4000"), 20, 0, 0.2)
    servers: dict[str, Callable[[bool], AbstractContextManager[Running]]] = {
        "redis": workloads.redis,
        "postgres": workloads.postgres,
        "postgres-simple": partial(workloads.postgres, protocol="simple"),
        **{name: partial(workloads.table, name) for name, tool in COMPILERS.items() if shutil.which(tool)},
    }
    for name, start in servers.items():
        for load, skewed in (("even", False), ("skewed", True)):
            yield f"{name} {load}", partial(check_size, partial(start, skewed), 30, 0.7, 2)
            if name in ("redis", "postgres", "java"):
                yield f"length {name} {load}", partial(check_length, partial(start, skewed))
    for work in (0, 30, 100, 250, 500):
        yield f"waits {work}", partial(check_waits, work)
    for arguments in ("even 2048 0 50", "even 2048 0 300", "spread 2048 1024 120"):
        yield f"forecast {arguments}", partial(check_forecast, arguments)
    for name in ("write", "write-huge", "forked"):
        yield f"page_idle {name}", partial(check_page_idle, name)


def main(patterns: list[str]) -> int:
    failed = False
    print("| Workload | Truth | Answer | Error |\n|---|---|---|---|", flush=True)
    for name, check in rows():
        if patterns and not any(fnmatch.fnmatch(name, pattern) for pattern in patterns):
            continue
        try:
            result = check()
        except subprocess.CalledProcessError as error:
            print(error.stderr, file=sys.stderr)
            result = Result("", "", f"{Path(error.cmd[0]).name} failed", False)
        failed |= not result.is_good
        print(f"| {name} | {result.truth} | {result.answer} | {result.error}{'' if result.is_good else ' OUT OF BOUNDS'} |", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
