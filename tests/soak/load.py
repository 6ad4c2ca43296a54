import asyncio
import gc
import os
import sys
import threading
import time

import host

sentinel = object()


def echo(value):
    return value


def hold():
    return [sentinel, bytearray(1000)]


def fail(value):
    raise ValueError(value, sentinel)


def block(how):
    held = sentinel  # noqa: F841
    if how == 0:
        time.sleep(1000)
    if how == 1:
        threading.Event().wait()
    while True:
        pass


def call_go(n):
    sys.audit("soak", n)
    return host.double(n)


def in_thread(n):
    results = []
    thread = threading.Thread(target=lambda: results.append(host.double(n)))
    thread.start()
    thread.join()
    return results[0]


async def later(n, delay):
    await asyncio.sleep(delay, sentinel)
    return n


def count(n):
    for i in range(n):
        yield i


def total(view):
    return sum(view)


def crash():
    os.kill(os.getpid(), 9)


def usage():
    gc.collect()
    return sys.getrefcount(sentinel), sys.getallocatedblocks(), len(gc.get_objects())
