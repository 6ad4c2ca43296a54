"""Runs a program in __main__ as the python command would."""

import _thread
import atexit
import io
import os
import sys
from importlib.machinery import PathFinder, SourceFileLoader

INTERRUPTED = -2


def main(kind: str, target: bytes, args: list[bytes], alone: bool) -> int:
    """Return the exit status."""
    pid = os.getpid()
    status = run(kind, target, args, alone)
    if os.getpid() != pid:  # a fork has no pyhost to return to
        atexit._run_exitfuncs()
        sys.exit(status)
    return status


def run(kind: str, target: bytes, args: list[bytes], alone: bool) -> int:
    become_main_thread()
    # Several interpreters keep pyhost's line buffering, so that lines stay whole.
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        if alone:
            sys.stdout.reconfigure(line_buffering=False)
        else:
            sys.stdout.reconfigure(line_buffering=True, write_through=False)
    sys.argv[1:] = map(os.fsdecode, args)
    try:
        RUNNERS[kind](target)
    except SystemExit as error:
        if error.code is None or isinstance(error.code, int):
            return (error.code or 0) & 0xFF
        print(error.code, file=sys.stderr)
        return 1
    except BaseException as error:
        uncaught = error
    else:
        return 0
    # Outside the except block, or the hook's own errors would be chained to it.
    report(uncaught)
    return INTERRUPTED if isinstance(uncaught, KeyboardInterrupt) else 1


def become_main_thread() -> None:
    """Make threading.main_thread() this thread, in a subinterpreter too."""
    ident = _thread.get_ident()
    vars(_thread)["_get_main_thread_ident"] = lambda: ident


def report(error: BaseException) -> None:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    sys.last_exc = error.with_traceback(frames)
    if sys.stdout is not None and not sys.stdout.closed:
        sys.stdout.flush()
    sys.excepthook(type(error), error, frames)


def start(argv0: str, path0: str) -> dict[str, object]:
    sys.argv[0] = argv0
    if not sys.flags.safe_path:
        sys.path.insert(0, path0)
    return vars(sys.modules["__main__"])


def run_code(source: bytes) -> None:
    import linecache

    text = os.fsdecode(source)
    if text.lstrip("\n")[:1].isspace():
        import textwrap

        text = textwrap.dedent(text)
    code = compile(text, "<string>", "exec")
    vars(linecache)["_register_code"](code, text, "<string>")
    exec(code, start("-c", ""))


def run_stdin(source: bytes) -> None:
    namespace = start("-", "")
    namespace["__file__"] = "<stdin>"
    exec(compile(source, "<stdin>", "exec"), namespace)


def run_module(name: bytes) -> None:
    import runpy

    start("-m", os.getcwd())
    vars(runpy)["_run_module_as_main"](os.fsdecode(name))


def run_file(name: bytes) -> None:
    given = os.fsdecode(name)
    path = os.path.join(os.getcwd(), given)
    if os.path.isdir(path) or PathFinder.find_spec("__main__", [path]):
        import runpy

        sys.argv[0] = given
        sys.path.insert(0, path)
        vars(runpy)["_run_module_as_main"]("__main__", alter_argv=False)
        return
    try:
        with io.open_code(path) as file:
            source = file.read()
    except OSError as error:
        reason = f"[Errno {error.errno}] {error.strerror}"
        print(f"pyhost: can't open file {path!r}: {reason}", file=sys.stderr)
        sys.exit(2)
    namespace = start(given, os.path.dirname(os.path.realpath(path)))
    namespace.update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
    exec(compile(source, path, "exec"), namespace)


RUNNERS = {"code": run_code, "stdin": run_stdin, "module": run_module, "file": run_file}


def salvage(final: bool) -> None:
    """Flush for a program that is blocked; if final, do the rest of its exit too."""
    sys.stdout.flush()
    if final:
        print("KeyboardInterrupt", file=sys.stderr)
        atexit._run_exitfuncs()
        sys.stdout.flush()
    sys.stderr.flush()
