import concurrent.futures as cf
import math
import os
import threading


def square(n):
    return n * n


if __name__ == "__main__":
    for executor in cf.ThreadPoolExecutor, cf.ProcessPoolExecutor:
        with executor(2) as pool:
            print(list(pool.map(square, range(5))), repr(pool.submit(square, None).exception()))

    with cf.InterpreterPoolExecutor(1) as pool:
        print(pool.submit(math.factorial, 5).result(), pool.submit(square, 4).result())

    with cf.ProcessPoolExecutor(1) as pool:
        print(type(pool.submit(os._exit, 1).exception()))

    release = threading.Event()
    never_shut_down = cf.ThreadPoolExecutor(1)
    busy, waiting = never_shut_down.submit(release.wait), never_shut_down.submit(print, "no")
    print(waiting.cancel(), busy in cf.wait([busy], timeout=0.03).not_done)
    never_shut_down.submit(print, "run before the exit")
    release.set()
