"""The real broker with a console chat, for testing programs that send notifications.

pytest finds the `chatpipe_chat` fixture by itself once the package is installed.
"""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pytest
from chatpipe import Uncertain, Unsupported, _native

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["ConsoleChat", "Message", "Turn", "chatpipe_chat"]


@dataclass(frozen=True)
class Message:
    """One message of a turn, with its text as the broker cleaned it."""

    id: str
    client: str
    label: str
    text: str


@dataclass(frozen=True)
class Turn:
    """What a chat is given at one time."""

    text: str
    """The whole text that the model would read. Text attachments are part of it."""
    row: str
    """What the chat row would show."""
    mode: Literal["queued", "steering"]
    messages: list[Message]
    attachments: list[dict[str, str]]
    """The files, directories and pictures, in the form that the wire has."""


class ConsoleChat:
    """An opened chat that allows every client. As a context manager, it stops on exit."""

    def __init__(self, **limits: int) -> None:
        """Start a broker. `limits` are such as ``max_held=4``; there is no wake budget."""
        named = {re.sub("_(.)", lambda m: m[1].upper(), key): n for key, n in limits.items()}
        self._chat = _native.Chat(json.dumps(named))
        self.pipe, self.token, self.caller_id, folder = self._chat.identity()
        self.folder = Path(folder)
        """The chat's folder, which starts empty. Attached paths must lie inside it."""

    @property
    def env(self) -> dict[str, str]:
        """The environment variables that lead a sender here, by credential or as a caller."""
        return {
            "CHATPIPE_PIPE": self.pipe,
            "CHATPIPE_TOKEN": self.token,
            "COPILOT_AGENT_SESSION_ID": self.caller_id,
        }

    @property
    def turns(self) -> list[Turn]:
        """Every turn so far."""
        return [_parse(turn) for turn in self._chat.turns()]

    @property
    def messages(self) -> list[Message]:
        """The messages of every turn so far."""
        return [message for turn in self.turns for message in turn.messages]

    @property
    def held(self) -> int:
        """How many messages are held."""
        return self._chat.held()

    def next_turn(self, timeout: float = 30) -> Turn:
        """Wait for the next turn that this has not yet returned, or raise `TimeoutError`."""
        deadline = time.monotonic() + timeout
        # Short waits leave room for Ctrl-C.
        while (turn := self._chat.next_turn(50)) is None:
            if time.monotonic() >= deadline:
                raise TimeoutError(f"no turn came in {timeout} s; {self.held} messages are held")
        return _parse(turn)

    def set_state(self, state: Literal["idle", "busy", "needs_input", "stopped", "failed"]) -> None:
        """Set what the chat is doing. The broker holds messages unless it is idle."""
        self._chat.set_state(state)

    def fail_next(self, error: type[Uncertain | Unsupported]) -> None:
        """Make the next hand-over fail in this way."""
        self._chat.fail_next(error.__name__)

    def discard_held(self) -> int:
        """Discard every held message, as the user can, and return how many there were."""
        return self._chat.discard_held()

    def deny(self, client: str) -> None:
        """Refuse the client of this name from now on, as the user can."""
        self._chat.deny(client)

    def close(self) -> None:
        """Close the channel, as when its broker ends. Held messages stay stored."""
        self._chat.close()

    def reopen(self) -> None:
        """Open the channel again with the same credential, and resume its messages."""
        self._chat.reopen()

    def stop(self) -> None:
        """End the broker for good and remove its files."""
        self._chat.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


@pytest.fixture
def chatpipe_chat(
    request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch
) -> Iterator[ConsoleChat]:
    """A `ConsoleChat` that the environment points to, with the limits of a `chatpipe` mark."""
    mark = request.node.get_closest_marker("chatpipe")
    with ConsoleChat(**(mark.kwargs if mark else {})) as chat:
        for name, value in chat.env.items():
            monkeypatch.setenv(name, value)
        yield chat


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "chatpipe(**limits): the limits of chatpipe_chat")


def _parse(turn: str) -> Turn:
    text, row, mode, messages, attachments = json.loads(turn)
    return Turn(text, row, mode, [Message(**message) for message in messages], attachments)
