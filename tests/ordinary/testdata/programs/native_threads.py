"""A thread that C started calls back, as those of audio and messaging libraries do."""

import ctypes
import threading
import time

libc = ctypes.CDLL(None)


@ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)
def body(argument):
    time.sleep(0.03)
    print("called with", argument, threading.current_thread().daemon)


thread = ctypes.c_void_p()
libc.pthread_create(ctypes.byref(thread), None, body, ctypes.c_void_p(42))
libc.pthread_join(thread, None)
