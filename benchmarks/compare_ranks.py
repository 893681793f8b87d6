"""Times two ranks of one thread against one process of two, by turns: compare_ranks.py PROGRAM."""

import statistics
import subprocess
import sys
from collections import defaultdict

TURNS = 5


def main(program: str) -> None:
    times: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(TURNS):
        for ranks in (1, 2):
            command = ["mpirun", "-n", str(ranks), "--bind-to", "none", program, str(2 // ranks)]
            for line in subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines():
                work, milliseconds = line.split(": ")
                times[work][ranks].append(float(milliseconds))
    print("| A step of | Two threads | Two ranks | Speed of the ranks |\n|---|---|---|---|")
    for work, by_ranks in times.items():
        threads_time, ranks_time = (statistics.median(by_ranks[ranks]) for ranks in (1, 2))
        print(f"| {work} | {threads_time:.3g} ms | {ranks_time:.3g} ms | {threads_time / ranks_time:.0%} |")


if __name__ == "__main__":
    main(sys.argv[1])
