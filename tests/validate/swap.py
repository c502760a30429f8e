"""Forecasts of faults, against memcached with its memory on zram. An emulator's times say nothing."""

import json
import os

from harness import BUILD, HERE, MIB, RESULTS, heading, mib, output_of, row

THETAS = {"Zipf": "0.99", "even": "0"}


def rises(path):
    """Of the faults, the gets and the time."""
    before, after = (map(float, line.split()) for line in path.read_text().splitlines())
    return [later - earlier for earlier, later in zip(before, after)]


def check(folder, load, percent):
    answer = json.loads((folder / f"{THETAS[load]}-{percent}.json").read_text())
    faults, gets, _ = rises(folder / f"{THETAS[load]}-{percent}.counts")
    _, recorded_gets, seconds = rises(folder / f"{THETAS[load]}.counts")
    counted, forecast = faults / gets, answer["slow_accesses_per_second"] * seconds / recorded_gets
    size = answer["workload"]
    return row(0.6 <= forecast / counted <= 1.6, f"memcached, {load}", f"{mib(size['dram_bytes'])} of {size['resident_bytes'] / MIB:.0f}",
               f"{counted:.3f}", f"{forecast:.3f}", f"{forecast / counted:.2f}")


def rows(wanted):
    loads, folder = [load for load in THETAS if wanted(f"swap {load}")], RESULTS / "swap"
    if not loads:
        return []
    folder.mkdir(parents=True, exist_ok=True)
    script = folder / "script.sh"
    script.write_text(f"THETAS='{' '.join(THETAS[load] for load in loads)}'\n{(HERE / 'swap.sh').read_text()}")
    output_of([HERE / "../guest/boot", "-k", "page-idle", "-m", "plain", "-d", folder, script], env={**os.environ, "BUILD": str(BUILD)})
    heading("Server", "DRAM", "Counted faults a get", "Forecast", "Ratio")
    return [check(folder, load, percent) for load in loads for percent in (75, 50, 25)]
