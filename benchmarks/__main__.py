"""`python -m benchmarks [PATTERN ...]` runs workloads whose `module: name` matches a pattern."""

import re
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.harness import HEADER, run


def main(patterns: list[str]) -> None:
    print(HEADER)
    for path in sorted(Path(__file__).parent.glob("bench_*.py")):
        for workload in import_module(f"benchmarks.{path.stem}").workloads():
            label = f"{path.stem.removeprefix('bench_')}: {workload.name}"
            if not patterns or any(re.search(pattern, label) for pattern in patterns):
                print(run(workload), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
