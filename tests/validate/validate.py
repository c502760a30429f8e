#!/usr/bin/env python3
"""Sets plans' forecasts beside measured slowdowns, and prints the tables of docs/capacity.md.

usage: validate.py [PATTERN...]

Rows whose names match a shell pattern are run, or else all, which takes about two hours. The names
are the lines of stores.txt, "disk DATABASE LOAD", "swap LOAD", "repeats" and "stream". It needs
root and a quiet machine, and exits with 1 if more than one row in ten is out of its bounds.
"""

import fnmatch
import subprocess
import sys

sys.dont_write_bytecode = True
import limits  # noqa: E402
import others  # noqa: E402
import stores  # noqa: E402
import swap  # noqa: E402


def main(patterns):
    def wanted(name):
        return any(fnmatch.fnmatch(name, pattern) for pattern in patterns or ["*"])

    try:
        results = [is_good for part in (limits, swap, stores, others) for is_good in part.rows(wanted)]
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error}\n{error.stderr}")
    print(f"\n{sum(results)} of {len(results)} rows are within their bounds.")
    return int(not results or sum(results) < 0.9 * len(results))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
