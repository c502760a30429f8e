"""Reads rows of a table by their key, until it is ended.

usage: sqlite_reader.py DATABASE ROWS THETA

Keys follow a Zipf law of exponent THETA, which is below 1; 0 is even.
"""

import random
import sqlite3
import sys

database, rows, theta = sqlite3.connect(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
reach = rows ** (1 - theta) - 1
database.execute("begin")
while True:
    rank = int((1 + random.random() * reach) ** (1 / (1 - theta)))
    database.execute("select length(hex(value)) from data where key = ?", (rank * 2147483647 % rows + 1,)).fetchone()
