#!/usr/bin/env python3
"""Checks that today's results keep all that earlier releases printed for the same command lines.

usage: compare.py check MEMTYPE [COMMAND...]   prints each difference, and fails if there is one
       compare.py shape STORED FILE            the same for the keys or columns of a live result
       compare.py store MEMTYPE NUMBER         stores the results of a release that has none yet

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
PERF_FILES_MODIFIED = 1798514048  # perf's files have no date but this, which a checkout changes
SENTENCES = {"summary", "what_if.assumptions", "nodes.reason"}
COMMANDS = "run record report kmem stat mem usage top plan move diff export map check info".split()


class Difference(NamedTuple):
    path: str
    text: str
    is_removal: bool = False


class Correction(NamedTuple):
    last_release: int  # that printed the old result
    lines: str
    paths: list[str]

    def covers(self, release: int, line: str, path: str) -> bool:
        return release <= self.last_release and fnmatch.fnmatchcase(line, self.lines) and any(
            fnmatch.fnmatchcase(path, pattern) for pattern in self.paths
        )


def make_folder(folder: Path) -> None:
    """Gives the command lines their inputs. No result may depend on the machine that tests."""
    for name in ("v1", "release2", "perf"):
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
    if not {"--sysroot", "--help", "move"} & set(words):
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


def questions_of_release2() -> Iterator[str]:
    """What its payloads answer. move refuses a recording of another boot, so only its status is kept."""
    for path in sorted((HERE.parent / "fixtures" / "release2").glob("*.data")):
        source = f"-i release2/{path.name}"
        yield from (f"{command} {source}" for command in ("info", "report", "export"))
        if path.name.startswith("plan-"):
            yield from (f"plan {source}", f"plan {source} --fast 8M", f"export {source} --plan")
    for name in ("allocations", "page-cache", "plan-command"):
        yield f"report -i release2/{name}.data --by data"
        yield f"report -i release2/{name}.data --by mapping"
    yield "report -i release2/plan-cgroup.data --by cgroup,process"
    for options in ("--slowdown 2", "--slowdown 20 --slow-latency 2x", "--capture 80",
                    "--what-if what-if.conf", "-i release2/plan-cgroup.data"):
        yield f"plan -i release2/plan-command.data {options}"
    yield "diff release2/plan-process.data release2/plan-command.data"
    yield "move -i release2/plan-tiered.data --fast 8M"
    yield "move --undo release2/heap.journal"


def store(memtype: Path, folder: Path, stored: Path) -> None:
    results: dict[str, tuple[int, str]] = {}
    copies: Counter[tuple[str, str]] = Counter()

    def keep(line: str) -> bool:
        result = run(memtype, line, folder)
        results[line] = (result.returncode, result.stdout)
        return bool(result.stdout)

    for command in COMMANDS:
        keep(f"{command} --help")
    keep("stat report -i v1/stat.data -x,")
    for question in (*questions(), *questions_of_release2()):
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
    with stored.open("xb") as file:  # stored results are never remade
        file.write(lzma.compress(json.dumps(results, indent=0).encode(), preset=9))


def is_same(old: Any, new: Any) -> bool:
    """Fractions may differ in their last digits, as sums in another order do."""
    if isinstance(old, float) and type(new) in (int, float):
        return math.isclose(old, new, rel_tol=1e-7, abs_tol=1e-12)
    return type(old) is type(new) and old == new


def compare_value(path: str, old: Any, new: Any) -> Iterator[Difference]:
    if not is_same(old, new):
        yield Difference(path, f"was {old!r:.100}, is {new!r:.100}")


def compare_notes(old: list[Any], new: list[Any]) -> Iterator[Difference]:
    """Notes are matched by their codes. Release 1's have none, so they are counted."""
    if any(not {"code", "level", "text"} <= note.keys() for note in new):
        yield Difference("notes", "a note lacks its code, level or text", is_removal=True)
    elif all("code" in note for note in old):
        for note in old:
            levels = {other["level"] for other in new if other["code"] == note["code"]}
            if not levels & {note["level"], "warning"}:
                yield Difference(f"notes.{note['code']}", f"this {note['level']} is gone")
    else:
        were, are = (sum(note["level"] == "warning" for note in notes) for notes in (old, new))
        if are < were or not new:
            yield Difference("notes", f"{len(old)} with {were} warnings became {len(new)} with {are}")


def compare_json(path: str, old: Any, new: Any) -> Iterator[Difference]:
    if path == "notes" and isinstance(new, list):
        yield from compare_notes(old, new)
    elif path in SENTENCES and type(old) is type(new):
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


def read_corrections() -> Iterator[Correction]:
    release = 0
    for line in (HERE / "corrected.txt").read_text().splitlines():
        if line.startswith("[release "):
            release = int(line.removeprefix("[release ").removesuffix("]"))
        elif line and not line.startswith("#"):
            pattern, paths = line.split("|")
            yield Correction(release, pattern.strip(), paths.split())


def check(memtype: Path, folder: Path, commands: list[str]) -> bool:
    releases = {int(re.sub(r"\D", "", path.name)): json.loads(lzma.decompress(path.read_bytes()))
                for path in sorted(HERE.glob("release*.json.xz"))}
    lines = {line: None for stored in releases.values() for line in stored
             if not commands or line.split()[0] in commands}
    corrections = list(read_corrections())
    holds = bool(lines)
    for line in lines:
        result = run(memtype, line, folder)
        shown: set[str] = set()
        for release in (number for number in releases if line in releases[number]):
            status, output = releases[release][line]
            for change in (*compare_value("exit", status, result.returncode),
                           *compare_output(line, output, result.stdout)):
                is_corrected = any(entry.covers(release, line, change.path) for entry in corrections)
                if (change.is_removal or not is_corrected) and change.path not in shown:
                    print(f"release {release}: {line} | {change.path}: {change.text}")
                    shown.add(change.path)
                    holds = False
    print(f"{len(lines)} command lines compared")
    return holds


def check_shape(stored: Path, today: Path) -> bool:
    """A live result has other values each time, so only what is gone counts."""
    line = f"--format {stored.suffix.removeprefix('.')}"
    changes = compare_output(line, stored.read_text(), today.read_text())
    gone = [change for change in changes if change.is_removal or change.path == "exit"]
    for change in gone:
        print(f"{stored.name} | {change.path}: {change.text}")
    return not gone


def main(arguments: list[str]) -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        match arguments:
            case ["check", memtype, *commands]:
                make_folder(folder)
                return 0 if check(Path(memtype).resolve(), folder, commands) else 1
            case ["shape", stored, today]:
                return 0 if check_shape(Path(stored), Path(today)) else 1
            case ["store", memtype, number]:
                make_folder(folder)
                store(Path(memtype).resolve(), folder, HERE / f"release{number}.json.xz")
                return 0
    print(__doc__, file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
