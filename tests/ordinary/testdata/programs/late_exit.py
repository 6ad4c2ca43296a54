import atexit
import os

atexit.register(os._exit, 6)
print("the program has ended", flush=True)
