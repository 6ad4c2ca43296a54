"""Prints the seconds of wall and CPU time that an InterpreterPoolExecutor call takes."""

import operator
import sys
import time
from concurrent.futures import InterpreterPoolExecutor


def main(seconds: float) -> None:
    with InterpreterPoolExecutor(max_workers=1) as pool:
        pool.submit(operator.add, 0, 0).result()
        calls, wall, cpu = 0, time.perf_counter(), time.process_time()
        while time.perf_counter() - wall < seconds:
            calls = pool.submit(operator.add, calls, 1).result()
        print((time.perf_counter() - wall) / calls, (time.process_time() - cpu) / calls)


if __name__ == "__main__":
    main(float(sys.argv[1]))
