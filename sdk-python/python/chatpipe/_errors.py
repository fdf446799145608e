"""The exceptions: one class for each kind of error, named as the kind is in every SDK."""

from __future__ import annotations


class Error(Exception):
    """Why a call failed, and what to do about it. It never holds the token."""

    message: str
    """What went wrong, in a short lowercase phrase."""
    hint: str
    """What to do next, in a sentence for a person."""
    retryable: bool
    """Whether the same call may succeed later."""
    retry_after: float | None
    """How many seconds to wait before trying again, if the broker can tell."""

    def __init__(
        self,
        message: str,
        hint: str = "",
        retryable: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(f"{message}. {hint}" if hint else message)
        self.message = message
        self.hint = hint
        self.retryable = retryable
        self.retry_after = retry_after

    @property
    def kind(self) -> str:
        """The kind's name, such as ``"RateLimited"``."""
        return type(self).__name__

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.message, self.hint, self.retryable, self.retry_after)


class BrokerError(Error):
    """The request was refused, or the message did not reach the agent."""


class ParseError(BrokerError):
    """The broker could not read the line."""


class InvalidRequest(BrokerError):
    """The broker did not take the line for a request."""


class MethodNotFound(BrokerError):
    """The broker does not know the method."""


class InvalidParams(BrokerError, ValueError):
    """An argument is wrong. The message names it."""


class NotInitialized(BrokerError):
    """The handshake did not reach the broker in time."""


class Unauthorized(BrokerError):
    """The token is wrong."""


class UnsupportedVersion(BrokerError):
    """The broker does not speak this client's protocol version."""


class Denied(BrokerError):
    """The user refused this client, or an attachment lies outside the chat's folders."""


class TooLarge(BrokerError):
    """The message, or a part of it, is past a limit."""


class RateLimited(BrokerError):
    """This client sends too fast or holds too many connections."""


class QueueFull(BrokerError):
    """The broker has no room for the message."""


class IdConflict(BrokerError):
    """The id was used before, for other content."""


class Expired(BrokerError):
    """The message's time to live ran out before delivery."""


class Discarded(BrokerError):
    """The user discarded the message."""


class ChannelClosed(BrokerError):
    """The channel was closed, revoked, renamed or given a new token."""


class Unsupported(BrokerError):
    """The chat's host will not take a machine-signed notification."""


class Uncertain(BrokerError):
    """The message was handed over, but nothing proves that the agent took it up."""


class NoCredential(Error):
    """No usable pipe was given, and the environment names none."""


class Unreachable(Error, ConnectionError):
    """Nobody listens on the pipe. Nothing was sent."""


class Untrusted(Error):
    """The pipe belongs to another OS user. Nothing was sent, not even the token."""


class Disconnected(Error, ConnectionError):
    """The connection broke before the answer. The message may have been accepted."""


class TimedOut(Error, TimeoutError):
    """No answer came in time. The message may have been accepted."""


class Closed(Error):
    """The client was closed. A message under way may have been accepted."""


class Protocol(Error):
    """What listens on the pipe is not a chatpipe broker."""


class Other(Error):
    """An error of a newer broker, or a failure of the operating system."""
