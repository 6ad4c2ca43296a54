import multiprocessing
import os
import subprocess
import sys
import threading
import time


def in_thread(n):
    thread = threading.Thread(target=time.sleep, args=[0.03])
    thread.start()
    thread.join()
    return n + 1


with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(in_thread, range(3)))
print(subprocess.check_output("umask", shell=True, preexec_fn=lambda: os.umask(0o123)), flush=True)

if os.fork() == 0:
    threading.Thread(target=lambda: (threading.main_thread().join(), print("joined"))).start()
    sys.exit(7)
print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)

if (child := os.fork()) == 0:
    time.sleep(1000)
os.kill(child, 15)
print(os.waitstatus_to_exitcode(os.wait()[1]))
