import multiprocessing
import os
import sys
from dataclasses import dataclass
from multiprocessing.shared_memory import SharedMemory


@dataclass
class Point:
    x: int


def mirror(point):
    return Point(-point.x)


def child(results, counter, shared, memory):
    print("child of", multiprocessing.parent_process().name, sys.argv[1:], __name__, flush=True)
    with counter.get_lock():
        counter.value += 1
    shared["parent"] = multiprocessing.parent_process().pid
    memory.buf[0] = 7
    results.put(Point(3))
    sys.exit(4)


def use(context):
    print(context.get_start_method(), flush=True)
    with context.Pool(1) as pool:
        print(pool.map(mirror, [Point(1), Point(2)]), flush=True)

    memory = SharedMemory(create=True, size=1)
    with context.Manager() as manager:
        results, counter, shared = context.Queue(), context.Value("i"), manager.dict()
        process = context.Process(target=child, args=(results, counter, shared, memory))
        process.start()
        point = results.get()
        process.join()
        print(point, process.exitcode, counter.value, memory.buf[0])
        print(shared["parent"] == os.getpid())
    memory.close()
    memory.unlink()


if __name__ == "__main__":
    use(multiprocessing.get_context())
    use(multiprocessing.get_context("spawn"))

    ours, theirs = multiprocessing.Pipe()
    stopped = multiprocessing.Process(target=theirs.recv)
    stopped.start()
    stopped.terminate()
    stopped.join()
    print(stopped.exitcode)
    multiprocessing.Process(target=theirs.recv, daemon=True).start()
