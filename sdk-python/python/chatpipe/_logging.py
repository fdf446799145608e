"""Log records as notifications."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from chatpipe._client import Client

if TYPE_CHECKING:
    from chatpipe._options import InjectOptions
    from typing_extensions import Unpack


class LogHandler(logging.Handler):
    """Sends each log record to a chat.

    A failure goes to `logging.Handler.handleError`, so it never reaches the code that logged.
    """

    def __init__(
        self,
        client: Client | str | None = None,
        level: int | str = logging.WARNING,
        **options: Unpack[InjectOptions],
    ) -> None:
        """Make a handler.

        client: a client, or the name for one that reads the environment and waits at most
            5 seconds for an answer.
        level: the lowest level that is worth waking an agent for.
        options: as for `Client.inject`.
        """
        self.client = client if isinstance(client, Client) else Client(client, timeout=5)
        self._options = options
        super().__init__(level)

    def emit(self, record: logging.LogRecord) -> None:
        try:
            # A file name that is not UTF-8 reaches a record as lone surrogates.
            text = self.format(record).encode(errors="backslashreplace").decode()
            self.client.inject(text, **self._options)
        except Exception:  # noqa: BLE001
            self.handleError(record)
