"""Python's side of a Go Channel."""

import pyhost

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Awaitable, Callable, Iterator


class Channel:
    """A bounded queue that Go and other interpreters share."""

    __module__ = "pyhost"
    __class_getitem__ = pyhost._glue.Generic

    def __init__(
        self,
        send: "Callable[..., None]",
        recv: "Callable[..., object]",
        close: "Callable[[], None]",
        has_room: "Callable[[], Awaitable[None]]",
        has_item: "Callable[[], Awaitable[None]]",
    ) -> None:
        self.send, self.recv, self.close = send, recv, close
        self._has_room, self._has_item = has_room, has_item

    # These wait and then act at once, so that a cancelled task has moved no item.

    async def asend(self, value: object) -> None:
        while True:
            try:
                return self.send(value, 0)
            except TimeoutError:
                pass
            await self._has_room()

    async def arecv(self) -> object:
        while True:
            try:
                return self.recv(0)
            except TimeoutError:
                pass
            await self._has_item()

    def __iter__(self) -> "Iterator[object]":
        try:
            while True:
                yield self.recv()
        except pyhost.ChannelClosed:
            return

    async def __aiter__(self) -> "AsyncIterator[object]":
        try:
            while True:
                yield await self.arecv()
        except pyhost.ChannelClosed:
            return
