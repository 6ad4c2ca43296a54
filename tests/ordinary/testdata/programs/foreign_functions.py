import ctypes
import os
import sys
from concurrent.futures import ThreadPoolExecutor

libc = ctypes.CDLL(None, use_errno=True)
sys.marker = "this interpreter"
pointer = ctypes.POINTER(ctypes.c_int)


def sort(*numbers):
    seen = set()

    @ctypes.CFUNCTYPE(ctypes.c_int, pointer, pointer)
    def compare(a, b):
        seen.add(__import__("sys").marker)
        return a[0] - b[0]

    array = (ctypes.c_int * len(numbers))(*numbers)
    libc.qsort(array, len(array), ctypes.sizeof(ctypes.c_int), compare)
    return list(array), seen


print(sort(3, 1, 2))
with ThreadPoolExecutor(2) as pool:
    print(list(pool.map(sort, [9, 7], [8, 6])))

print(libc.close(-1), os.strerror(ctypes.get_errno()), libc.getpid() == os.getpid())
ctypes.pythonapi.PyLong_FromLong.restype = ctypes.py_object
print(ctypes.pythonapi.PyLong_FromLong(1234))
libc.puts(b"from C, which nothing flushes before the exit")
