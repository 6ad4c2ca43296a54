"""What an interpreter's threads do during a load test."""

import time

turns = 0


def busy() -> None:
    global turns
    while True:
        turns += 1


def sleeping() -> None:
    while True:
        time.sleep(3600)


def script(source: bytes) -> None:
    global turns
    code = compile(source, "<script>", "exec")
    while True:
        try:
            exec(code, {"__name__": "__main__"})
        except SystemExit as error:
            if error.code:
                raise
        turns += 1


def progress() -> tuple[int, float]:
    return turns, time.perf_counter()
