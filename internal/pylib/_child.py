"""What a child process does differently."""


def report_crashes(fd: int) -> None:
    """Make a crash write the Python stacks to fd, and end the process by its own signal."""
    import _signal  # type: ignore[import-not-found]
    import faulthandler

    faulthandler.disable()
    # Go's handlers would print its goroutines, and exit with status 2.
    for name in "SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGABRT":
        _signal.signal(getattr(_signal, name), _signal.SIG_DFL)
    faulthandler.enable(fd, all_threads=True, c_stack=False)


def tidy() -> None:
    """Do nothing but pass the check with which a function starts."""
