"""Usage: python -m tests.bench [NAME ...]"""

import os
import sys
from importlib import import_module

import uvloop

NAMES = ("platforms", "webchat", "commands", "alerts")


async def main(names):
    print("| Benchmark | Measure | Result |\n|---|---|---:|")
    for name in names:
        async for case, measure, result in import_module(f"tests.bench.{name}").measure():
            print(f"| {case} | {measure} | {result} |", flush=True)
    print(f"\n{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")


if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {', '.join(unknown)}; there is {', '.join(NAMES)}.")
os.environ["SUMMONS_SPECS"] = f"{os.devnull}/none"  # comparing would take most of the time
uvloop.run(main(sys.argv[1:] or NAMES))
