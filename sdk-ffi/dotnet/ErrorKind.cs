namespace Chatpipe;

/// <summary>The kinds of failure. Negative numbers are the wire's error codes.</summary>
public enum ErrorKind
{
    /// <summary>The broker could not read the line.</summary>
    ParseError = -32700,

    /// <summary>The broker did not take the line for a request.</summary>
    InvalidRequest = -32600,

    /// <summary>The broker does not know the method.</summary>
    MethodNotFound = -32601,

    /// <summary>An argument is wrong. The message names it.</summary>
    InvalidParams = -32602,

    /// <summary>The handshake did not reach the broker in time.</summary>
    NotInitialized = -32001,

    /// <summary>The token is wrong.</summary>
    Unauthorized = -32002,

    /// <summary>The broker does not speak this client's protocol version.</summary>
    UnsupportedVersion = -32003,

    /// <summary>The user refused this client, or an attachment lies outside the chat's folders.</summary>
    Denied = -32004,

    /// <summary>The message, or a part of it, is past a limit.</summary>
    TooLarge = -32005,

    /// <summary>This client sends too fast or holds too many connections.</summary>
    RateLimited = -32006,

    /// <summary>The broker has no room for the message.</summary>
    QueueFull = -32007,

    /// <summary>The id was used before, for other content.</summary>
    IdConflict = -32008,

    /// <summary>The message's time to live ran out before delivery.</summary>
    Expired = -32009,

    /// <summary>The user discarded the message.</summary>
    Discarded = -32010,

    /// <summary>The channel was closed, revoked, renamed or given a new token.</summary>
    ChannelClosed = -32011,

    /// <summary>The chat's host will not take a machine-signed notification.</summary>
    Unsupported = -32012,

    /// <summary>The message was handed over, but nothing proves that the agent took it up.</summary>
    Uncertain = -32013,

    /// <summary>No usable pipe was given, and the environment names none.</summary>
    NoCredential = 1,

    /// <summary>Nobody listens on the pipe. Nothing was sent.</summary>
    Unreachable = 2,

    /// <summary>The pipe belongs to another OS user. Nothing was sent, not even the token.</summary>
    Untrusted = 3,

    /// <summary>The connection broke before the answer. The message may have been accepted.</summary>
    Disconnected = 4,

    /// <summary>No answer came in time. The message may have been accepted.</summary>
    TimedOut = 5,

    /// <summary>The call was cancelled. The message may have been accepted.</summary>
    Interrupted = 6,

    /// <summary>The client was closed. A message under way may have been accepted.</summary>
    Closed = 7,

    /// <summary>What listens on the pipe is not a chatpipe broker.</summary>
    Protocol = 8,

    /// <summary>An error of a newer broker, or a failure of the operating system.</summary>
    Other = 9,
}
