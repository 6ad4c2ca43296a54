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
        if bells.get(loop) is self and bells.pop(loop, None) is not None:
            loop.remove_reader(self.fd)
            os.close(self.fd)
            self.keeper = None
            self.callbacks.clear()


# Other loops have one only while they wait for Go, so that none outlives its loop.
bells: dict[asyncio.AbstractEventLoop, Bell] = {}


async def run(job: "Callable[..., Any]") -> "Any":
    loop = asyncio.get_running_loop()
    if not (bell := bells.get(loop)):
        for other, abandoned in list(bells.items()):
            if other.is_closed():
                abandoned.close(other)
        bell = bells[loop] = Bell(loop)
    key, done = next(bell.keys), loop.create_future()
    bell.callbacks[key] = lambda: None if done.done() else done.set_result(None)
    try:
        job(bell.id, key)
        await done
    except BaseException:
        with contextlib.suppress(Exception):
            job()
        raise
    finally:
        bell.callbacks.pop(key, None)
        if not bell.callbacks:
            bell.close(loop)
    return job()


class LoopThread(threading.Thread):
    @property
    def daemon(self) -> bool:  # type: ignore[override]
        """Nothing waits for it at exit, but the threads that it starts must not inherit that."""
        return self.ident is None


class Runner:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.over = self.cleaning = False
        self.bell = bells[self.loop] = Bell(self.loop)
        self.bell.callbacks[0] = self.stop  # it keeps the bell open
        self.thread = LoopThread(
            target=self.run, name="pyhost-asyncio", context=contextvars.Context()
        )
        self.thread.start()

    def run(self) -> None:
        loop = self.loop
        try:
            while not self.over:
                # One task's exit, or loop.stop(), is no reason to leave the others.
                with contextlib.suppress(SystemExit, KeyboardInterrupt):
                    loop.run_forever()
            self.cleaning = True
            if tasks := asyncio.all_tasks(loop):
                for task in tasks:
                    task.cancel()
                loop.run_until_complete(asyncio.wait(tasks))
            loop.run_until_complete(loop.shutdown_asyncgens())
        finally:
            self.bell.close(loop)
            loop.close()  # the executor's threads are joined with all others

    def stop(self) -> None:
        if not self.cleaning:
            self.loop.stop()


runners: list[Runner] = []
# It has the one variable that leads from a task to its request.
requests: set[contextvars.ContextVar[object]] = set()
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
    requests.add(request)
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


async def within(
    context: contextvars.Context, step: "Callable[[], Coroutine[Any, Any, Any]]"
) -> object:
    """Take a step in a lasting context, as part of the current request."""
    for request in requests:
        context.run(request.set, request.get())
    return await asyncio.create_task(step(), context=context)


def shutdown() -> None:
    """Cancel the tasks that are left, as asyncio.run does, and end the loop's thread."""
    while runners:
        runner = runners.pop()
        runner.over = True
        with contextlib.suppress(RuntimeError):  # it has closed already
            runner.loop.call_soon_threadsafe(runner.stop)
        while runner.thread.is_alive():
            runner.thread.join(0.05)  # in steps, so that Close can cancel it
