"""Prints the seconds of wall and CPU time that one operation of the standard library takes."""

import itertools
import operator
import sys
import time
from collections import deque
from collections.abc import Callable
from concurrent import futures, interpreters

ECHO = """
while (n := there.get()) is not None:
    back.put(n + 1)
"""


def measure(seconds: float, increment: Callable[[int], object]) -> None:
    increment(0)
    done, wall, cpu = 0, time.perf_counter(), time.process_time()
    while time.perf_counter() - wall < seconds:
        if increment(done) != done + 1:
            sys.exit("the result is wrong")
        done += 1
    print((time.perf_counter() - wall) / done, (time.process_time() - cpu) / done)


def interpreter_pool(seconds: float) -> None:
    with futures.InterpreterPoolExecutor(max_workers=1) as pool:
        measure(seconds, lambda n: pool.submit(operator.add, n, 1).result())


def process_pool(seconds: float) -> None:
    with futures.ProcessPoolExecutor(max_workers=1) as pool:
        measure(seconds, lambda n: pool.submit(operator.add, n, 1).result())


def busy_process_pool(seconds: float) -> None:
    """Keep 64 calls in flight to two processes."""
    with futures.ProcessPoolExecutor(max_workers=2) as pool:
        flying = deque(pool.submit(operator.add, n, 1) for n in [0, *range(63)])
        futures.wait(flying)

        def increment(n: int) -> object:
            flying.append(pool.submit(operator.add, next(numbers), 1))
            return flying.popleft().result()

        numbers = itertools.count(63)
        measure(seconds, increment)


def queues(seconds: float) -> None:
    there, back = interpreters.create_queue(), interpreters.create_queue()
    other = interpreters.create()
    other.prepare_main(there=there, back=back)

    def bounce(n: int) -> object:
        there.put(n)
        return back.get()

    with futures.ThreadPoolExecutor() as threads:
        echo = threads.submit(other.exec, ECHO)
        measure(seconds, bounce)
        there.put(None)
        echo.result()
    other.close()


if __name__ == "__main__":
    globals()[sys.argv[1]](float(sys.argv[2]))
