from os import PathLike
from typing import Final, Literal, final

from chatpipe._options import InjectOptions, Mode, Seconds
from typing_extensions import Self, Unpack

__all__ = [
    "VERSION",
    "AsyncClient",
    "Attachment",
    "BlockingClient",
    "Chat",
    "Driver",
    "Receipt",
    "Request",
    "Settings",
    "Task",
    "inject",
]

VERSION: Final[str]

@final
class Receipt:
    """What became of a notification."""

    @property
    def id(self) -> str:
        """The message's id. For a duplicate, the original's."""

    @property
    def status(
        self,
    ) -> Literal["accepted", "awaitingApproval", "delivered", "duplicate", "replaced"]:
        """How far the message has come."""

    @property
    def mode(self) -> Mode:
        """The mode really used."""

    @property
    def queued(self) -> bool:
        """False if the chat was free and nothing held the message."""

@final
class Attachment:
    """Something that goes to the agent with the text."""

    @staticmethod
    def path(path: str | PathLike[str]) -> Attachment:
        """A file or directory, by reference. It must exist, inside the chat's folders."""

    @staticmethod
    def image(source: bytes | bytearray | str | PathLike[str]) -> Attachment:
        """A PNG, JPEG, GIF or WebP picture, from its bytes or from a file that is read now."""

    @staticmethod
    def text(name: str, text: str) -> Attachment:
        """A named piece of text."""

    @staticmethod
    def terminal(name: str, output: str) -> Attachment:
        """A command's output, usually named after the command."""

@final
class Settings:
    def __new__(
        cls,
        name: str,
        pipe: str | PathLike[str] | None,
        token: str | None,
        timeout: Seconds | None,
        retry_for: Seconds | None,
    ) -> Self: ...
    def caller(self, meta: dict[str, object]) -> Settings: ...

@final
class Request: ...

def inject(text: str, **options: Unpack[InjectOptions]) -> Request: ...

@final
class BlockingClient:
    def __new__(cls, settings: Settings) -> Self: ...
    @property
    def name(self) -> str: ...
    @property
    def address(self) -> str: ...
    def connect(self) -> str: ...
    def inject(self, request: Request) -> Receipt: ...
    def close(self) -> None: ...

@final
class AsyncClient:
    def __new__(cls, settings: Settings) -> Self: ...
    @property
    def name(self) -> str: ...
    @property
    def address(self) -> str: ...
    def connect(self, driver: Driver, key: int) -> Task: ...
    def inject(self, driver: Driver, key: int, request: Request) -> Task: ...
    def close(self) -> None: ...

@final
class Driver:
    def __new__(cls) -> Self: ...
    def next(self) -> tuple[int, object]: ...

@final
class Task:
    def cancel(self) -> None: ...

@final
class Chat:
    def __new__(cls, limits: str) -> Self: ...
    def identity(self) -> tuple[str, str, str, PathLike[str]]: ...
    def set_state(self, state: str) -> None: ...
    def next_turn(self, milliseconds: int) -> str | None: ...
    def turns(self) -> list[str]: ...
    def held(self) -> int: ...
    def fail_next(self, kind: str) -> None: ...
    def discard_held(self) -> int: ...
    def deny(self, client: str) -> None: ...
    def close(self) -> None: ...
    def reopen(self) -> None: ...
    def stop(self) -> None: ...
