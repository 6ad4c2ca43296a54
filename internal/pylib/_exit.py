"""The steps of closing an interpreter that are best taken in Python."""

import sys

SIGKILL = 9


def run_exit_hooks() -> str:
    """Take the first steps of finalization, and return why flushing failed."""
    if threading := sys.modules.get("threading"):
        try:
            stop_event_loop()
            if not threading._is_main_interpreter():
                # Or a thread that waits for the main thread to end would be joined for ever.
                main = threading.main_thread()._os_thread_handle
                threading._threading_atexits.insert(0, main._set_done)
            threading._shutdown()
        except BaseException as error:
            sys.excepthook(type(error), error, error.__traceback__)
        threading._threading_atexits.clear()  # CPython calls _shutdown again
    if atexit := sys.modules.get("atexit"):  # an audit hook could veto an import
        atexit._run_exitfuncs()
    stop_fork_server()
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


def stop_fork_server() -> None:
    """multiprocessing leaves its server to the end of the process, which is the host."""
    server = getattr(sys.modules.get("multiprocessing.forkserver"), "_forkserver", None)
    if server and server._forkserver_pid:
        try:
            # Asked nicely, it would wait for every process that has its pipe.
            sys.modules["os"].kill(server._forkserver_pid, SIGKILL)
            server._stop()
        except OSError:  # its socket is gone already, or the host has reaped it
            server._forkserver_pid = None


def daemon_names() -> list[str]:
    threading = sys.modules["threading"]
    return [thread.name for thread in threading.enumerate() if thread.daemon]
