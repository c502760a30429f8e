#!/usr/bin/env python3
"""Checks that today's results keep all that release 1 printed for the same command lines.

usage: compare.py check MEMTYPE [COMMAND...]    prints each difference, and fails if there is one
       compare.py store RELEASE_1               remakes release1.json.xz, from commit 3ed1ba3 only

Keys, trailing columns, series, options and notes may be added, and sentences may be reworded.
A value may change only where corrected.txt says so. A key, column, metric or option may never go.
"""

import csv
import fnmatch
import json
import lzma
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, Iterator, NamedTuple

HERE = Path(__file__).resolve().parent
STORED = HERE / "release1.json.xz"
PERF_FILES_MODIFIED = 1798514048  # perf's files have no date but this, which a checkout changes
SENTENCES = {"summary"}
COMMANDS = "run record report kmem stat usage plan diff export map check info".split()


class Difference(NamedTuple):
    path: str
    text: str
    is_removal: bool = False


class Correction(NamedTuple):
    lines: str
    paths: list[str]

    def covers(self, line: str, path: str) -> bool:
        return fnmatch.fnmatchcase(line, self.lines) and any(
            fnmatch.fnmatchcase(path, pattern) for pattern in self.paths
        )


def make_folder(folder: Path) -> None:
    """Gives the command lines their inputs. No result may depend on the machine that tests."""
    for name in ("v1", "perf"):
        shutil.copytree(HERE.parent / "fixtures" / name, folder / name)
    for fixture in folder.glob("perf/**/*"):
        os.utime(fixture, (PERF_FILES_MODIFIED, PERF_FILES_MODIFIED))
    (folder / "what-if.conf").symlink_to(HERE / "what-if.conf")
    (folder / "empty" / "proc").mkdir(parents=True)
    system = "sys/devices/system"
    files = {
        "proc/iomem": "100000000-1ffffffff : System RAM\n"
        "200000000-2ffffffff : Persistent Memory\n"
        "  200000000-2ffffffff : dax0.0\n"
        "    200000000-2ffffffff : System RAM (kmem)\n",
        "proc/meminfo": "MemTotal: 8000000 kB\nMemFree: 6000000 kB\nSUnreclaim: 40000 kB\n",
        f"{system}/memory/block_size_bytes": "100000000\n",
        f"{system}/node/online": "0-1\n",
    }
    kibibytes = {"MemTotal": 4000000, "MemFree": 3000000, "FilePages": 600000, "AnonPages": 300000,
                 "Shmem": 5000, "SReclaimable": 40000, "SUnreclaim": 20000, "PageTables": 3000}
    for node, cpus in enumerate(["0-3", ""]):
        files[f"{system}/memory/memory{node + 1}/state"] = "online\n"
        files[f"{system}/node/node{node}/memory{node + 1}/state"] = "online\n"
        files[f"{system}/node/node{node}/cpulist"] = cpus + "\n"
        files[f"{system}/node/node{node}/meminfo"] = "".join(
            f"Node {node} {key}: {value} kB\n" for key, value in kibibytes.items()
        )
    for name, text in files.items():
        path = folder / "machine" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def run(memtype: Path, line: str, folder: Path) -> subprocess.CompletedProcess[str]:
    words = line.split()
    if "--sysroot" not in words and "--help" not in words:
        words += ["--sysroot", "empty"]
    return subprocess.run([memtype, *words], cwd=folder, capture_output=True, text=True, check=False)


def questions() -> Iterator[str]:
    """Every reading command on every fixture, without the choice of a format."""
    ours = "counted kmem loads-pipe loads moved stat timer".split()
    inputs = [f"-i v1/{name}.data" for name in ours]
    inputs += [f"-i perf/{name}.data --iomem perf/iomem.txt"
               for name in ("file", "no-addresses", "pipe-zstd", "threads")]
    for source in inputs:
        path = source.split()[1]
        yield f"info -i {path}"
        yield f"stat report -i {path}"
        yield f"kmem stat {source}"
        yield f"report {source}"
        yield f"report {source} --by process,mapping"
        yield f"plan {source} --capture 50"
        yield f"export {source}"
        yield f"diff {path} {source.removeprefix('-i ')}"
    for keys in ("region,node", "thread,cpu", "cgroup", "symbol,dso", "page --limit 20", "locality",
                 "time:100ms", "process --filter node=1 --sort process"):
        yield f"report -i v1/timer.data --by {keys}"
    for options in ("", "--fast 2MiB", "--capture 80 --granule 64K --headroom 20",
                    "--what-if what-if.conf", "-i v1/timer.data"):
        yield f"plan -i v1/timer.data {options}".strip()
    for options in ("--slab --page --caller --alloc --cache --process", "--slab --live --caller -l 5"):
        yield f"kmem stat -i v1/kmem.data {options}"
    for options in ("-A", "--per-socket", "--per-node", "--total"):
        yield f"stat report -i v1/stat.data {options}"
    yield "report -i v1/loads.data --override node1=HBM --time 7.1,7.18"
    yield "diff v1/loads.data v1/counted.data"
    yield "diff v1/loads.data v1/moved.data --fail-above 1"
    yield "map --iomem perf/iomem.txt"
    yield "map --iomem perf/iomem.txt 0 0x200000 0x108000000 0x120a00000 0x900000000000"
    yield "map --sysroot machine"
    yield "usage --sysroot machine"


def store(memtype: Path, folder: Path) -> None:
    results: dict[str, tuple[int, str]] = {}
    copies: Counter[tuple[str, str]] = Counter()

    def keep(line: str) -> bool:
        result = run(memtype, line, folder)
        results[line] = (result.returncode, result.stdout)
        return bool(result.stdout)

    for command in COMMANDS:
        keep(f"{command} --help")
    keep("stat report -i v1/stat.data -x,")
    for question in questions():
        if question.startswith("export"):
            keep(question)
        elif keep(f"{question} --format json") and keep(f"{question} --format csv"):
            refusal = run(memtype, f"{question} --format csv --table none", folder).stderr
            for table in "".join(re.findall("--table takes: (.*)", refusal)).split(", "):
                # The JSON has every figure, so two samples of each further table are enough.
                line = f"{question} --format csv --table {table}"
                result = run(memtype, line, folder)
                key = (question.split()[0], table)
                if result.stdout.count("\n") > 1 and copies[key] < 2:
                    copies[key] += 1
                    results[line] = (result.returncode, result.stdout)
    STORED.write_bytes(lzma.compress(json.dumps(results, indent=0).encode(), preset=9))


def is_same(old: Any, new: Any) -> bool:
    """Fractions may differ in their last digits, as sums in another order do."""
    if isinstance(old, float) and type(new) in (int, float):
        return math.isclose(old, new, rel_tol=1e-7, abs_tol=1e-12)
    return type(old) is type(new) and old == new


def compare_value(path: str, old: Any, new: Any) -> Iterator[Difference]:
    if not is_same(old, new):
        yield Difference(path, f"was {old!r:.100}, is {new!r:.100}")


def compare_notes(old: list[Any], new: list[Any]) -> Iterator[Difference]:
    """Release 1's notes have no code to match them by, so they are counted."""
    if any(not {"level", "text"} <= note.keys() for note in new):
        yield Difference("notes", "a note lacks its level or text", is_removal=True)
        return
    were, are = (sum(note["level"] == "warning" for note in notes) for notes in (old, new))
    if are < were or (old and not new):
        yield Difference("notes", f"{len(old)} with {were} warnings became {len(new)} with {are}")


def compare_json(path: str, old: Any, new: Any) -> Iterator[Difference]:
    if path == "notes" and isinstance(new, list):
        yield from compare_notes(old, new)
    elif path in SENTENCES and isinstance(old, str) and isinstance(new, str):
        return
    elif isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            inner = f"{path}.{key}".lstrip(".")
            if key in new:
                yield from compare_json(inner, value, new[key])
            else:
                yield Difference(inner, "the key is gone", is_removal=True)
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield Difference(path, f"had {len(old)} rows, has {len(new)}")
        for pair in zip(old, new):
            yield from compare_json(path, *pair)
    else:
        yield from compare_value(path, old, new)


def parse_cell(text: str) -> float | str:
    return float(text) if re.fullmatch(r"-?\d+(\.\d+(e[-+]\d+)?|e[-+]\d+)", text) else text


def compare_csv(old: str, new: str, has_header: bool) -> Iterator[Difference]:
    old_rows, new_rows = (list(csv.reader(text.splitlines(keepends=True))) for text in (old, new))
    columns = [str(number) for number in range(1, len(old_rows[0]) + 1)]
    if has_header:
        columns, header = old_rows.pop(0), new_rows.pop(0)
        if header[: len(columns)] != columns:
            yield Difference("header", f"{header} does not begin with {columns}", is_removal=True)
            return
    if len(old_rows) != len(new_rows):
        yield Difference("rows", f"had {len(old_rows)}, has {len(new_rows)}")
    for old_row, new_row in zip(old_rows, new_rows):
        if len(new_row) < len(old_row):
            yield Difference("rows", "a row is short of columns", is_removal=True)
        for column, was, now in zip(columns, old_row, new_row):
            yield from compare_value(column, parse_cell(was), parse_cell(now))


def parse_series(text: str) -> dict[str, float | str]:
    text = re.sub(r'\bversion="[^"]*"', 'version=""', text)
    pairs = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("# HELP"))
    return {series: parse_cell(value) for series, value in pairs}


def compare_metrics(old: str, new: str) -> Iterator[Difference]:
    """A TYPE line counts as a series whose value is the type."""
    now = parse_series(new)
    for series, value in parse_series(old).items():
        name = series.removeprefix("# TYPE ").split("{")[0]
        if series in now:
            yield from compare_value(name, value, now[series])
        else:
            yield Difference(name, f"{series} is gone", is_removal=f"# TYPE {name}" not in now)


def compare_options(old: str, new: str) -> Iterator[Difference]:
    for option in re.findall(r"^  (?:-\w, |    )--[\w-]+", old, re.MULTILINE):
        if not re.search(rf"{option.strip()}(?![\w-])", new):
            yield Difference(option.strip(), "the option is gone", is_removal=True)


def compare_output(line: str, old: str, new: str) -> Iterator[Difference]:
    if not old:
        return
    if not new:
        yield Difference("exit", "nothing is printed any more")
    elif "--help" in line:
        yield from compare_options(old, new)
    elif "--format json" in line:
        yield from compare_json("", json.loads(old), json.loads(new))
    elif line.startswith("export"):
        yield from compare_metrics(old, new)
    else:
        yield from compare_csv(old, new, has_header="--format csv" in line)


def read_corrections() -> list[Correction]:
    lines = (HERE / "corrected.txt").read_text().splitlines()
    fields = (line.split("|") for line in lines if line and not line.startswith("#"))
    return [Correction(pattern.strip(), paths.split()) for pattern, paths in fields]


def check(memtype: Path, folder: Path, commands: list[str]) -> bool:
    stored = json.loads(lzma.decompress(STORED.read_bytes()))
    lines = [line for line in stored if not commands or line.split()[0] in commands]
    corrections = read_corrections()
    holds = bool(lines)
    for line in lines:
        status, output = stored[line]
        result = run(memtype, line, folder)
        shown: set[str] = set()
        for change in (*compare_value("exit", status, result.returncode),
                       *compare_output(line, output, result.stdout)):
            is_corrected = any(entry.covers(line, change.path) for entry in corrections)
            if (change.is_removal or not is_corrected) and change.path not in shown:
                print(f"{line} | {change.path}: {change.text}")
                shown.add(change.path)
                holds = False
    print(f"{len(lines)} command lines compared")
    return holds


def main(arguments: list[str]) -> int:
    if len(arguments) < 2 or arguments[0] not in ("check", "store"):
        print(__doc__, file=sys.stderr)
        return 2
    memtype = Path(arguments[1]).resolve()
    with tempfile.TemporaryDirectory() as name:
        make_folder(Path(name))
        if arguments[0] == "check":
            return 0 if check(memtype, Path(name), arguments[2:]) else 1
        store(memtype, Path(name))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
