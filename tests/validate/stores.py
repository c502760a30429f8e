"""Forecasts for memory that is twice as slow, against stores that time that themselves."""

from harness import HERE, MIB, heading, mib, output_of, plan, ready, recording, row, with_interval, workload

TIER = ("--slow-latency", "2x")


def is_near(forecast, timed):
    return 0.7 * timed - 0.02 <= forecast["estimate"] <= 1.6 * timed + 0.02


def cell(forecast, timed):
    return f"{timed:.1%} / {with_interval(forecast, 1)}"


def check(shape, load, size, work, busy):
    name = f"{shape}, {load}, {busy}% busy" + ", huge pages" * size.endswith("h")
    path = recording(f"{shape} {load} {size} {work} {busy}")
    store = [workload("timed_store"), shape, load, size, work]
    with ready([*store, busy]) as process:
        answer = plan("-p", process.pid, "-o", path, *TIER)
    heap, dram = int(size.rstrip("h")), answer["workload"]["dram_bytes"] / MIB
    sizes = (dram, max(dram - heap / 20, 0), heap / 8, heap / 2)
    at_answer, below, *timed = map(float, output_of([*store, "100", *map(str, sizes)]).split())
    forecasts = [plan("-i", path, "--fast", f"{heap // part}M", *TIER)["slowdown"] for part in (8, 2)]
    # With next to no DRAM there is nothing to take away.
    is_good = at_answer <= 0.075 and (below >= 0.025 or dram < heap / 20) and all(map(is_near, forecasts, timed))
    return row(is_good, name, f"{answer['memory_wait_share']:.0%}", f"{mib(dram * MIB)} of {heap:,}",
               f"{at_answer:.1%}", f"{below:.1%}", *map(cell, forecasts, timed))


def rows(wanted):
    lines = [line.split() for line in (HERE / "stores.txt").read_text().splitlines() if line[:1].isalpha()]
    chosen = [words for words in lines if wanted(" ".join(words))]
    if chosen:
        heading("Store", "Waits", "Answer", "Timed there", "At a twentieth less", "Timed / forecast, with an eighth in DRAM", "With half")
    return [check(*words[1:]) for words in chosen]
