"""Sends notifications to a Copilot chat in VS Code that its user has opened with chatpipe.

import chatpipe
chatpipe.inject("The nightly build failed.")
"""

from chatpipe._client import AsyncClient, Client, inject
from chatpipe._errors import (
    BrokerError,
    ChannelClosed,
    Closed,
    Denied,
    Discarded,
    Disconnected,
    Error,
    Expired,
    IdConflict,
    InvalidParams,
    InvalidRequest,
    MethodNotFound,
    NoCredential,
    NotInitialized,
    Other,
    ParseError,
    Protocol,
    QueueFull,
    RateLimited,
    TimedOut,
    TooLarge,
    Unauthorized,
    Uncertain,
    Unreachable,
    Unsupported,
    UnsupportedVersion,
    Untrusted,
)
from chatpipe._native import VERSION, Attachment, Receipt

__version__ = VERSION
__all__ = [
    "AsyncClient",
    "Attachment",
    "BrokerError",
    "ChannelClosed",
    "Client",
    "Closed",
    "Denied",
    "Discarded",
    "Disconnected",
    "Error",
    "Expired",
    "IdConflict",
    "InvalidParams",
    "InvalidRequest",
    "LogHandler",
    "MethodNotFound",
    "NoCredential",
    "NotInitialized",
    "Other",
    "ParseError",
    "Protocol",
    "QueueFull",
    "RateLimited",
    "Receipt",
    "TimedOut",
    "TooLarge",
    "Unauthorized",
    "Uncertain",
    "Unreachable",
    "Unsupported",
    "UnsupportedVersion",
    "Untrusted",
    "inject",
]

# Importing `typing` or `logging` would take longer than all the rest.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from chatpipe._logging import LogHandler
else:

    def __getattr__(name: str) -> object:
        if name != "LogHandler":
            raise AttributeError(f"module 'chatpipe' has no attribute {name!r}")
        from chatpipe._logging import LogHandler

        return LogHandler
