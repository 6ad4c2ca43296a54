"""Runs in every new interpreter, so it is short and imports nothing new."""

import _thread
import sys
import time


def daemon_threads_allowed() -> bool:
    # threading wraps a host thread in a _DummyThread, which is a daemon if this
    # says so. The threads that it started would inherit that, and not be joined.
    return sys._getframe(1).f_code.co_qualname != "_DummyThread.__init__"


class BeforeSpawning:
    """Finds no module, but sees when multiprocessing is about to start a new Python."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name == "multiprocessing.spawn":
            sys.modules["pyhost"]._multiprocessing.guard()


def bootstrap(sleep: object, switch_interval: float) -> None:
    vars(time)["sleep"] = sleep
    sys.meta_path.insert(0, BeforeSpawning)
    vars(_thread)["daemon_threads_allowed"] = daemon_threads_allowed
    if threading := sys.modules.get("threading"):
        vars(threading)["_daemon_threads_allowed"] = daemon_threads_allowed
    if switch_interval:
        sys.setswitchinterval(switch_interval)
    # Whole lines keep their order with the host's output, and survive its exit.
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(line_buffering=True)
