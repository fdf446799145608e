"""The blocking and asyncio clients."""

from __future__ import annotations

import os
import sys

from chatpipe import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from chatpipe._native import Receipt
    from chatpipe._options import InjectOptions, Meta, Seconds
    from typing_extensions import Self, Unpack


def inject(
    text: str,
    *,
    name: str | None = None,
    pipe: str | os.PathLike[str] | None = None,
    token: str | None = None,
    **options: Unpack[InjectOptions],
) -> Receipt:
    """Send one notification on a connection of its own. See `Client` and `Client.inject`."""
    with Client(name, pipe=pipe, token=token) as client:
        return client.inject(text, **options)


class _BaseClient:
    _client: _native.BlockingClient | _native.AsyncClient

    def __init__(
        self,
        name: str | None = None,
        *,
        pipe: str | os.PathLike[str] | None = None,
        token: str | None = None,
        timeout: Seconds | None = None,
        retry_for: Seconds | None = None,
    ) -> None:
        """Make a client. It connects when it is first used, and again when it needs to.

        name: what the user approves, and the default label. Default: the script's name.
        pipe: the pipe's name or full address. Default: ``CHATPIPE_PIPE``.
        token: the channel's token. Default: ``CHATPIPE_TOKEN``.
        timeout: how long one attempt may take. Default: 30 seconds, and no limit on the wait
            for delivery.
        retry_for: for how long a retryable failure is tried again. Default: no second try.
        """
        self._build(_native.Settings(_or_script(name), pipe, token, timeout, retry_for))

    @classmethod
    def for_caller(
        cls,
        name: str | None = None,
        meta: Meta | None = None,
        *,
        timeout: Seconds | None = None,
        retry_for: Seconds | None = None,
    ) -> Self:
        """Make a client for the chat that started this process or made an MCP tool call.

        meta: the tool call's ``_meta``, as a mapping or a pydantic model.
        """
        settings = _native.Settings(_or_script(name), None, None, timeout, retry_for)
        client = cls.__new__(cls)
        client._build(settings.caller(dict(meta or ())))
        return client

    def _build(self, settings: _native.Settings) -> None:
        raise NotImplementedError

    @property
    def name(self) -> str:
        """The name that the user is asked to approve."""
        return self._client.name

    @property
    def address(self) -> str:
        """The pipe's full address."""
        return self._client.address

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, pipe={self.address!r})"


class Client(_BaseClient):
    """Sends to one chat. Threads and forked children may share it."""

    _client: _native.BlockingClient

    def _build(self, settings: _native.Settings) -> None:
        self._client = _native.BlockingClient(settings)

    def inject(self, text: str, **options: Unpack[InjectOptions]) -> Receipt:
        """Send one notification.

        label: who or what the chat row names. Default: the client's name.
        mode: ``"queued"``, or ``"steering"`` to join a running turn.
        id: an idempotency key. For 24 hours, sending it again delivers nothing more.
        topic: replaces this client's still-held message on the same topic.
        ttl: expire after this long rather than arrive late.
        attach: paths and `Attachment` objects.
        wait: ``"accepted"`` returns once the message is stored, ``"delivered"`` or ``True``
            once the agent has taken it up.
        timeout, retry_for: in place of the client's, for this call.
        """
        return self._client.inject(_native.inject(text, **options))

    def connect(self) -> dict[str, Any]:
        """Check the pipe and token without sending, and return the answer to ``initialize``."""
        return _parse(self._client.connect())

    def close(self) -> None:
        """Hang up. Calls in progress raise `Closed`; accepted messages are still delivered."""
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncClient(_BaseClient):
    """Sends to one chat from asyncio. Cancelling a call does not take back a sent message."""

    _client: _native.AsyncClient

    def _build(self, settings: _native.Settings) -> None:
        from chatpipe._asyncio import call

        self._call = call
        self._client = _native.AsyncClient(settings)

    async def inject(self, text: str, **options: Unpack[InjectOptions]) -> Receipt:
        """Send one notification. The options are those of `Client.inject`."""
        receipt: Receipt = await self._call(self._client.inject, _native.inject(text, **options))
        return receipt

    async def connect(self) -> dict[str, Any]:
        """See `Client.connect`."""
        return _parse(await self._call(self._client.connect))

    async def close(self) -> None:
        """See `Client.close`."""
        self._client.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


def _or_script(name: str | None) -> str:
    """Approving the interpreter's own name would approve every Python program at once."""
    if name is not None:
        return name
    main = sys.modules.get("__main__")
    if spec := getattr(main, "__spec__", None):
        script = str(spec.name).removesuffix(".__main__")
    else:
        script = os.path.basename(getattr(main, "__file__", "")).removesuffix(".py")
    return script if script not in ("", "<stdin>", "__main__") else "python"


def _parse(handshake: str) -> dict[str, Any]:
    import json

    return dict(json.loads(handshake))
