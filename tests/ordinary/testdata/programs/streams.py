import io
import os
import sys

for stream in sys.stdin, sys.stdout, sys.stderr:
    print(stream.name, stream.fileno(), stream.isatty(), stream.encoding, stream.errors)
    print(stream.line_buffering, stream.write_through, type(stream.buffer))

print(input("prompt: "), sys.stdin.readline(), sys.stdin.read())
sys.stdout.flush()
sys.stdout.buffer.write(b"\xff bytes\n")
os.write(1, b"overtakes the buffer\n")
sys.stdout.flush()

saved, (read, write) = os.dup(1), os.pipe()
os.dup2(write, 1)
print("diverted", flush=True)
os.dup2(saved, 1)
print(os.read(read, 100))

sys.stdout = io.TextIOWrapper(sys.stdout.detach(), "latin-1")
print("é, without a newline", end="")
