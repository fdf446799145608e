"""Carries the outcomes of native calls to the event loops that await them."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import os
import threading
from collections.abc import Callable
from typing import Any

from chatpipe import _native


class _Pump:
    """One thread that runs every async call of this process."""

    def __init__(self) -> None:
        self.driver = _native.Driver()
        self.waiting: dict[int, asyncio.Future[Any]] = {}
        threading.Thread(target=self._run, name="chatpipe", daemon=True).start()

    def _run(self) -> None:
        while True:
            self._hand_over(*self.driver.next())

    def _hand_over(self, key: int, outcome: object) -> None:
        if (future := self.waiting.pop(key, None)) is not None:
            with contextlib.suppress(RuntimeError):  # Its loop has closed.
                future.get_loop().call_soon_threadsafe(_settle, future, outcome)


_keys = itertools.count()
# Kept by process id, since a forked child inherits the pump but not its thread.
_pumps: dict[int, _Pump] = {}


async def call(start: Callable[..., _native.Task], *arguments: object) -> Any:
    """Start a native call and await it. Cancelling this cancels the call."""
    process = os.getpid()
    pump = _pumps.get(process) or _pumps.setdefault(process, _Pump())
    key = next(_keys)
    future = pump.waiting[key] = asyncio.get_running_loop().create_future()
    task = start(pump.driver, key, *arguments)
    try:
        return await future
    finally:
        if pump.waiting.pop(key, None) is not None and process == os.getpid():
            task.cancel()


def _settle(future: asyncio.Future[Any], outcome: object) -> None:
    if future.done():
        return
    if isinstance(outcome, BaseException):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)
