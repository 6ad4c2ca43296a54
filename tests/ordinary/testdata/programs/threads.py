import atexit
import contextvars
import queue
import sys
import threading
import time

print(threading.current_thread().name, threading.current_thread() is threading.main_thread())
print([thread.name for thread in threading.enumerate()], len(sys._current_frames()))

local, jobs, results = threading.local(), queue.Queue(), queue.SimpleQueue()
local.name = "main"
together = threading.Barrier(3)


def work():
    together.wait()
    for job in iter(jobs.get, None):
        results.put((job * job, hasattr(local, "name")))


workers = [threading.Thread(target=work) for _ in range(3)]
for worker in workers:
    worker.start()
for job in [*range(6), None, None, None]:
    jobs.put(job)
for worker in workers:
    worker.join()
print(sorted(results.get() for _ in range(6)), [worker.daemon for worker in workers])

variable = contextvars.ContextVar("variable")
variable.set("copied")
timer = threading.Timer(0.03, contextvars.copy_context().run, [lambda: print(variable.get())])
timer.start()
timer.join()
print(threading.Event().wait(0.03), threading.Semaphore(0).acquire(timeout=0.03))

sys.stderr = sys.stdout
for target in lambda: 1 / 0, sys.exit:
    failing = threading.Thread(target=target, name="failing")
    failing.start()
    failing.join()


def outlive_main():
    threading.main_thread().join()
    print("after the main thread")


atexit.register(print, "registered first")
atexit.register(print, "registered last")
threading.Thread(target=outlive_main).start()
threading.Thread(target=time.sleep, args=[1000], daemon=True).start()
threading.Thread(target=threading.Event().wait, daemon=True).start()
