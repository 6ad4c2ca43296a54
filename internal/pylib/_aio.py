"""The interpreter's own event loop, and waiting for Go from any loop."""

import asyncio
import contextlib
import contextvars
import itertools
import os
import threading

import pyhost

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine
    from typing import Any


class Bell:
    """A pipe through which Go makes a loop call what is registered under a key."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.callbacks: dict[int, Callable[[], object]] = {}
        self.keys = itertools.count(1)
        self.fd, writer = os.pipe()
        os.set_blocking(self.fd, False)
        os.set_blocking(writer, False)
        self.id, self.keeper = pyhost._open_bell(writer)
        contextvars.Context().run(loop.add_reader, self.fd, self.answer)

    def answer(self) -> None:
        for key in memoryview(os.read(self.fd, 4096)).cast("Q"):
            if callback := self.callbacks.get(key):
                callback()

    def close(self, loop: asyncio.AbstractEventLoop) -> None:
        loop.remove_reader(self.fd)
        os.close(self.fd)
        del self.keeper, bells[loop]


# Other loops have one only while they wait for Go, so that none outlives its loop.
bells: dict[asyncio.AbstractEventLoop, Bell] = {}


async def run(job: "Callable[..., Any]") -> "Any":
    loop = asyncio.get_running_loop()
    bell = bells.get(loop) or bells.setdefault(loop, Bell(loop))
    key, done = next(bell.keys), loop.create_future()
    bell.callbacks[key] = lambda: done.done() or done.set_result(None)
    try:
        job(bell.id, key)
        await done
    except BaseException:
        with contextlib.suppress(Exception):
            job()
        raise
    finally:
        del bell.callbacks[key]
        if not bell.callbacks:
            bell.close(loop)
    return job()


class Runner:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.over = self.loop.create_future()
        self.bell = bells[self.loop] = Bell(self.loop)
        self.bell.callbacks[0] = self.stop  # it keeps the bell open
        self.thread = threading.Thread(
            target=self.run, name="pyhost-asyncio", daemon=False, context=contextvars.Context()
        )
        self.thread.start()

    def run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop):
            while not self.over.done():
                # One task's exit is no reason to leave the others.
                with contextlib.suppress(SystemExit, KeyboardInterrupt):
                    self.loop.run_until_complete(self.over)
        self.bell.close(self.loop)

    def stop(self) -> None:
        self.over.set_result(None)


runners: list[Runner] = []
starting = threading.Lock()


def submit(
    coroutine: "Coroutine[Any, Any, Any]",
    notify: "Callable[..., None]",
    request: "contextvars.ContextVar[object]",
) -> tuple[int, int, int | None]:
    """Start a task, and return the bell and key that cancel it, and the loop's thread.

    notify gets the result and the exception, or nothing once the loop has heard the bell.
    """
    with starting:
        if not runners:
            runners.append(Runner())
    (runner,) = runners
    if threading.get_ident() == runner.thread.ident:
        raise RuntimeError("a Go function cannot wait for the event loop that it is blocking")
    loop, bell, key = runner.loop, runner.bell, next(runner.bell.keys)
    context = contextvars.copy_context()
    context.run(request.set, notify)
    tasks: list[asyncio.Task[Any]] = []

    def start() -> None:
        tasks.append(loop.create_task(coroutine, context=context))
        tasks[0].add_done_callback(finish, context=contextvars.Context())

    def cancel() -> None:
        notify()
        tasks[0].cancel()

    def finish(task: "asyncio.Task[Any]") -> None:
        del bell.callbacks[key]
        exception = asyncio.CancelledError() if task.cancelled() else task.exception()
        notify(task.result() if exception is None else None, exception)

    bell.callbacks[key] = lambda: loop.call_soon(cancel)  # so that it comes after start
    loop.call_soon_threadsafe(start)
    return bell.id, key, runner.thread.ident


def shutdown() -> None:
    """Cancel the tasks that are left, as asyncio.run does, and end the loop's thread."""
    while runners:
        runner = runners.pop()
        runner.loop.call_soon_threadsafe(runner.stop)
        while runner.thread.is_alive():
            runner.thread.join(0.05)  # in steps, so that Close can cancel it
