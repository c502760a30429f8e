"""Forecasts of faults, against memcached with its memory on zram. An emulator's times say nothing."""

import json
import os

from harness import BUILD, HERE, MIB, RESULTS, heading, mib, output_of, row

THETAS = {"Zipf": "0.99", "even": "0"}
RATE = 2000  # gets a second, as in swap.sh


def check(folder, load, percent):
    answer = json.loads((folder / f"{THETAS[load]}-{percent}.json").read_text())
    faults, gets, later_faults, later_gets = map(float, (folder / f"{THETAS[load]}-{percent}.counts").read_text().split())
    counted, forecast = (later_faults - faults) / (later_gets - gets), answer["slow_accesses_per_second"] / RATE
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
