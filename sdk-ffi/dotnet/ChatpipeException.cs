using System;
using System.Text;

namespace Chatpipe;

/// <summary>Why a call failed, and what to do about it. It never holds the token.</summary>
public sealed class ChatpipeException : Exception
{
    internal unsafe ChatpipeException(Native.Error* error) : base($"{Read(error->Message)}. {Read(error->Hint)}")
    {
        Kind = error->Status;
        Hint = Read(error->Hint);
        Retryable = error->Retryable != 0;
        RetryAfter = error->RetryAfterMs < 0 ? null : TimeSpan.FromMilliseconds(error->RetryAfterMs);
    }

    /// <summary>The case to act on.</summary>
    public ErrorKind Kind { get; }

    /// <summary>What to do next, in a sentence for a person.</summary>
    public string Hint { get; }

    /// <summary>Whether the same call may succeed later.</summary>
    public bool Retryable { get; }

    /// <summary>How long to wait before trying again, if the broker can tell.</summary>
    public TimeSpan? RetryAfter { get; }

    private static unsafe string Read(byte* text)
    {
        var length = 0;
        while (text[length] != 0) length++;
        return Encoding.UTF8.GetString(text, length);
    }
}
