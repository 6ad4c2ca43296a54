"""Runs a program in __main__ as the python command would."""

import atexit
import io
import os
import sys
from importlib.machinery import PathFinder, SourceFileLoader, SourcelessFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from functools import partial
    from types import TracebackType

    Program = Callable[[], object]
else:
    from _functools import partial  # functools would slow every start

INTERRUPTED = -2

# Runs the program that prepare has loaded, and returns the exit status.
run: "Callable[[], int | None]"


def prepare(kind: str, target: bytes, args: list[bytes]) -> None:
    global run
    sys.argv[1:] = map(os.fsdecode, args)
    supervisor = supervise(partial(LOADERS[kind], target))
    next(supervisor)
    run = supervisor.close


class CalledOnClose:
    """Closing a generator that yields from this calls the program, and resumes it only after.

    So no frame of ours is below the program's, for it to see or to count against its recursion.
    """

    def __init__(self, program: "Program") -> None:
        self.close = program

    def __iter__(self) -> "CalledOnClose":
        return self

    def __next__(self) -> None:
        return None


def supervise(load: "Callable[[], Program]") -> "Generator[None, None, int]":
    pid, program = os.getpid(), None
    try:
        program = load()
        yield from CalledOnClose(program)
    except BaseException as error:
        outcome = error.with_traceback(without_our_frames(error.__traceback__))
    if program is None:
        try:
            yield
        except GeneratorExit:
            pass
    # Outside the except block, or the errors of sys.excepthook would be chained to it.
    status = conclude(outcome)
    if os.getpid() != pid:  # a fork has no pyhost to return to
        if threading := sys.modules.get("threading"):
            threading._shutdown()
        atexit._run_exitfuncs()
        sys.exit(status)
    return status


def without_our_frames(frames: "TracebackType | None") -> "TracebackType | None":
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    return frames


def conclude(error: BaseException) -> int:
    """Report how the program ended, and return the exit status."""
    frames = error.__traceback__
    if isinstance(error, GeneratorExit) and frames is None:  # it returned
        return 0
    if isinstance(error, SystemExit):
        if error.code is None or isinstance(error.code, int):
            return (error.code or 0) & 0xFF
        print(error.code, file=sys.stderr)
        return 1
    vars(sys).update(last_exc=error, last_type=type(error), last_value=error, last_traceback=frames)
    try:
        sys.stdout.flush()
    except Exception:  # closing the interpreter reports it
        pass
    try:
        sys.excepthook(type(error), error, frames)
    except SystemExit as request:
        return conclude(request)
    except BaseException as failure:
        failure.__traceback__ = without_our_frames(failure.__traceback__)
        for title, each in (
            ("Error in sys.excepthook", failure),
            ("\nOriginal exception was", error),
        ):
            print(f"{title}:", file=sys.stderr)
            sys.__excepthook__(type(each), each, each.__traceback__)
    return INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1


def start(argv0: str, path0: str) -> dict[str, object]:
    sys.argv[0] = argv0
    if not sys.flags.safe_path:
        sys.path.insert(0, path0)
    return vars(sys.modules["__main__"])


def load_code(source: bytes) -> "Program":
    import linecache

    text = os.fsdecode(source)
    if text.lstrip("\n")[:1].isspace():
        import textwrap

        text = textwrap.dedent(text)
    code = compile(text, "<string>", "exec")
    vars(linecache)["_register_code"](code, text, "<string>")
    return partial(exec, code, start("-c", ""))


def load_stdin(source: bytes) -> "Program":
    namespace = start("-", "")
    namespace["__file__"] = "<stdin>"
    return partial(exec, compile(source, "<stdin>", "exec"), namespace)


def load_module(name: bytes) -> "Program":
    import runpy

    start("-m", os.getcwd())
    return partial(vars(runpy)["_run_module_as_main"], os.fsdecode(name))


def load_file(name: bytes) -> "Program":
    given = os.fsdecode(name)
    path = os.path.join(os.getcwd(), given)
    if os.path.isdir(path) or PathFinder.find_spec("__main__", [path]):
        import runpy

        sys.argv[0] = given
        sys.path.insert(0, path)
        return partial(vars(runpy)["_run_module_as_main"], "__main__", alter_argv=False)
    try:
        with io.open_code(path) as file:
            source = file.read()
    except OSError as error:
        reason = f"[Errno {error.errno}] {error.strerror}"
        print(f"pyhost: can't open file {path!r}: {reason}", file=sys.stderr)
        sys.exit(2)
    namespace = start(given, os.path.dirname(os.path.realpath(path)))
    namespace.update(__file__=path, __cached__=None)
    if path.endswith(".pyc"):
        namespace["__loader__"] = loader = SourcelessFileLoader("__main__", path)
        return partial(exec, loader.get_code("__main__"), namespace)  # type: ignore[arg-type]
    namespace["__loader__"] = SourceFileLoader("__main__", path)
    return partial(exec, compile(source, path, "exec"), namespace)


LOADERS = {"code": load_code, "stdin": load_stdin, "module": load_module, "file": load_file}


def salvage(final: bool) -> None:
    """Flush for a program that is blocked; if final, do the rest of its exit too."""
    sys.stdout.flush()
    if final:
        print("KeyboardInterrupt", file=sys.stderr)
        atexit._run_exitfuncs()
        sys.stdout.flush()
    sys.stderr.flush()
