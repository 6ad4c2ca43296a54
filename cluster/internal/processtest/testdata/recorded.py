"""What the nodes serve. Each writes down the calls that it runs."""

import hashlib
import os
import time

ledger = os.open(os.environ["LEDGER"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def work(call: int) -> tuple[int, int]:
    os.write(ledger, b"%d\n" % call)
    time.sleep(0.005)
    return call, os.getpid()


def where() -> int:
    return os.getpid()


def digest_and_echo(data: bytes) -> tuple[bytes, bytes]:
    return hashlib.sha256(data).digest(), data


def zeros(n: int) -> bytes:
    return bytes(n)
