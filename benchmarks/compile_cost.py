"""Prints the time and memory that GCC takes, at -O3, over the programs in benchmarks/compile_cost/."""

import os
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCES = [ROOT / "tests/programs/train_digits.cpp", *sorted((ROOT / "benchmarks/compile_cost").glob("*.cpp"))]


def main() -> None:
    print("| Program | Seconds | MB |\n|---|---|---|")
    for source in SOURCES:
        flags = ["-std=c++23", "-O3", "-march=native", "-fopenmp", f"-I{ROOT / 'include'}", "-c", "-o", os.devnull]
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawnp("g++", ["g++", *flags, str(source)], os.environ), 0)
        if status != 0:
            raise SystemExit(f"{source} does not compile")
        print(f"| {source.stem} | {time.perf_counter() - start:.1f} | {usage.ru_maxrss // 1024} |", flush=True)


if __name__ == "__main__":
    main()
