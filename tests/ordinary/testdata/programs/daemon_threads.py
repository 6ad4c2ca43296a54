"""A daemon thread stops with the program, without unwinding."""

import threading
import time

running = threading.Barrier(3)


def loop(step):
    try:
        running.wait()
        while True:
            step()
    finally:
        print("unwound")


for step in int, lambda: time.sleep(1000):
    threading.Thread(target=loop, args=[step], daemon=True).start()
running.wait()
print("done")
