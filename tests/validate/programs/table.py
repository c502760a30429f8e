import random
import sys


def main(records: int, hot: int) -> None:
    table = {key: b"%500d" % key for key in range(records)}
    print("ready", hot * (544 + 32 + 24) + records * 6, flush=True)
    total = 0
    while True:
        total += table[int(random.random() * (records if random.random() < 0.01 else hot))][250]


main(int(sys.argv[1]), int(sys.argv[2]))
