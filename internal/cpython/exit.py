"""The steps of closing an interpreter that are best taken in Python."""

import sys


def run_exit_hooks() -> str:
    """Take the first steps of finalization, and return why flushing failed."""
    import atexit

    if threading := sys.modules.get("threading"):
        try:
            stop_event_loop()
            threading._shutdown()
        except BaseException as error:
            sys.excepthook(type(error), error, error.__traceback__)
        threading._threading_atexits.clear()  # CPython calls _shutdown again
    atexit._run_exitfuncs()
    failure = ""
    for stream in sys.stdout, sys.stderr:
        try:
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()
        except OSError as error:
            failure = ascii(error)
    return failure


def stop_event_loop() -> None:
    if aio := vars(sys.modules["pyhost"]).get("_aio"):
        aio.shutdown()


def daemon_names() -> list[str]:
    import threading

    return [thread.name for thread in threading.enumerate() if thread.daemon]
