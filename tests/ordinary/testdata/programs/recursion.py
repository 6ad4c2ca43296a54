import functools
import json
import sys
import threading


def depth(n=1):
    try:
        return depth(n + 1)
    except RecursionError:
        return n


@functools.cache
def through_c(n):
    return n and 1 + through_c(n - 1)


def recurse():
    through_c.cache_clear()
    print(through_c(5000))
    try:
        json.loads("[" * 10_000_000)
    except RecursionError:
        print("the C stack has a limit")


print(depth())
sys.setrecursionlimit(200_000)
print(depth())
recurse()
thread = threading.Thread(target=recurse)
thread.start()
thread.join()

threading.stack_size(256 << 20)
thread = threading.Thread(target=lambda: print(through_c(90_000)))
thread.start()
thread.join()
