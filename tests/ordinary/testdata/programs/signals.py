import asyncio
import os
import signal
import time


class Alarm(Exception):
    pass


def ring(number, frame):
    raise Alarm(number)


print(signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM))
print(signal.getsignal(signal.SIGPIPE))
previous = signal.signal(signal.SIGTERM, lambda number, frame: print("handled", number))
signal.raise_signal(signal.SIGTERM)
for _ in range(20):
    os.kill(os.getpid(), signal.SIGTERM)
    print("after the handler")
signal.signal(signal.SIGTERM, previous)

signal.signal(signal.SIGALRM, ring)
for block in lambda: time.sleep(1000), lambda: os.read(os.pipe()[0], 1):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.03)
        block()
    except Alarm as alarm:
        print(repr(alarm))

try:
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(1000)
except KeyboardInterrupt:
    print("interrupted")


async def main():
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, stop.set)
    os.kill(os.getpid(), signal.SIGUSR1)
    print(await stop.wait())


asyncio.run(main())
