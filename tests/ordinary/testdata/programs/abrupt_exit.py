import atexit
import os
import threading

atexit.register(print, "atexit", flush=True)
print("flushed", flush=True)
print("never flushed")
try:
    threading.Thread(target=os._exit, args=[5]).start()
    threading.Event().wait()
finally:
    print("unwound", flush=True)
