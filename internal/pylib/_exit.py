"""The steps of closing an interpreter that are best taken in Python."""

import sys


def run_exit_hooks() -> str:
    """Take the first steps of finalization, and return why flushing failed."""
    if threading := sys.modules.get("threading"):
        try:
            stop_event_loop()
            if not threading._is_main_interpreter():
                # Or a thread that waits for the main thread to end would be joined for ever.
                threading._threading_atexits.insert(0, threading._main_thread._os_thread_handle._set_done)
            threading._shutdown()
        except BaseException as error:
            sys.excepthook(type(error), error, error.__traceback__)
        threading._threading_atexits.clear()  # CPython calls _shutdown again
    if atexit := sys.modules.get("atexit"):  # an audit hook could veto an import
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
    if aio := getattr(sys.modules.get("pyhost"), "__dict__", {}).get("_aio"):
        aio.shutdown()


def daemon_names() -> list[str]:
    threading = sys.modules["threading"]
    return [thread.name for thread in threading.enumerate() if thread.daemon]
