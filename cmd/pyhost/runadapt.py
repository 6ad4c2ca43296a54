"""Makes an interpreter, which is set up to be a guest, like that of the python command."""

import _imp
import _thread
import atexit
import io
import sys


def adapt(alone: bool) -> None:
    become_main_thread()
    # Here multiprocessing finds the program as it does under python.
    sys.meta_path[:] = [f for f in sys.meta_path if getattr(f, "__name__", "") != "BeforeSpawning"]
    # Several interpreters keep pyhost's line buffering, so that lines stay whole.
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        if alone:
            sys.stdout.reconfigure(line_buffering=False)
        else:
            sys.stdout.reconfigure(line_buffering=True, write_through=False)
    if alone and not _thread._is_main_interpreter():  # type: ignore[attr-defined]
        lend_faulthandler()


def become_main_thread() -> None:
    """Make threading.main_thread() this thread, in a subinterpreter too."""
    ident = _thread.get_ident()
    # Threads that C starts are daemons, as this is no longer one of pyhost's.
    answers = {"_get_main_thread_ident": lambda: ident, "daemon_threads_allowed": lambda: True}
    vars(_thread).update(answers)
    if threading := sys.modules.get("threading"):  # a .pth file may have imported it
        vars(threading).update({"_" + name.lstrip("_"): f for name, f in answers.items()})
        if threading.main_thread().ident != ident:
            del threading._active[threading.main_thread().ident]
            vars(threading)["_main_thread"] = threading._MainThread()


def lend_faulthandler() -> None:
    """Let the only subinterpreter have faulthandler, without which pytest does not start.

    CPython refuses it because its state is the process's, and no one else uses that here.
    """
    override = vars(_imp)["_override_multi_interp_extensions_check"]
    if "t" in sys.abiflags:  # it has no override, but there the interpreter shares main's GIL
        override = int
    previous = override(-1)
    try:
        import faulthandler
    finally:
        override(previous)

    @atexit.register
    def give_back() -> None:  # that state must not point into an interpreter that has ended
        faulthandler.cancel_dump_traceback_later()
        faulthandler.disable()
        for number in range(1, 65):
            try:
                faulthandler.unregister(number)
            except Exception:  # it is not one that can be registered
                pass
