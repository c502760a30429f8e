"""Prints each option that a note advises although the command that it speaks of lacks it.

usage: remedies.py MEMTYPE COMMANDS FOLDER...

A note that names no command is taken to speak of all the COMMANDS, which are separated by commas.
"""

import functools
import re
import subprocess
import sys
from pathlib import Path

OPTION = re.compile(r"(?<![\w%-])(?:--[a-z][a-z-]+|-[a-zA-Z]\b)")
# Notes are whole sentences; errors begin in lower case and have no full stop.
NOTE = re.compile(r'"([A-Z%](?:[^"\\\n]|\\.)*\.)"')
OTHER_PROGRAMS = re.compile(r"\b(perf|docker|dmesg)\b")


@functools.cache
def options_of(command):
    text = subprocess.run([sys.argv[1], *command.split(), "--help"], capture_output=True, text=True).stdout
    return set(OPTION.findall(text.split("Examples:")[0]))


for path in sorted(path for folder in sys.argv[3:] for path in Path(folder).rglob("*.c")):
    for note in NOTE.findall(path.read_text()):
        for sentence in re.split(r"(?<=[.?]) ", note):
            named = re.findall(r"memtype (kmem \w+|\w+)", sentence)
            for option in [] if OTHER_PROGRAMS.search(sentence) else OPTION.findall(sentence):
                lacking = [name for name in named or sys.argv[2].split(",") if option not in options_of(name)]
                if lacking:
                    print(f"{path.name}: {' and '.join(lacking)} lack {option}: {sentence}")
