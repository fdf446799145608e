using System;
using System.Collections.Generic;

namespace Chatpipe;

/// <summary>One notification. A string converts into one with no options.</summary>
/// <param name="text">The text. It may be empty only when something is attached.</param>
public sealed class Notification(string text)
{
    /// <summary>The text.</summary>
    public string Text { get; } = text ?? throw new ArgumentNullException(nameof(text));

    /// <summary>Who or what the chat row names. Default: the client's name.</summary>
    public string? Label { get; set; }

    /// <summary>How the message meets a running turn.</summary>
    public DeliveryMode Mode { get; set; }

    /// <summary>An idempotency key: for 24 hours, sending it again delivers nothing more.</summary>
    public string? Id { get; set; }

    /// <summary>Replaces this client's still-held message on the same topic.</summary>
    public string? Topic { get; set; }

    /// <summary>Expire after this long, rounded up to whole seconds, rather than arrive late.</summary>
    public TimeSpan? TimeToLive { get; set; }

    /// <summary>What goes to the agent with the text.</summary>
    public IList<Attachment> Attachments { get; } = new List<Attachment>();

    /// <summary>When the call returns.</summary>
    public WaitUntil Wait { get; set; }

    /// <summary>In place of the client's timeout, for this call.</summary>
    public TimeSpan? Timeout { get; set; }

    /// <summary>In place of the client's retry period, for this call.</summary>
    public TimeSpan? RetryFor { get; set; }

    /// <summary>A notification with this text and no options.</summary>
    public static implicit operator Notification(string text) => new(text);
}

/// <summary>How a message meets a running turn.</summary>
public enum DeliveryMode
{
    /// <summary>Wait until the chat is free.</summary>
    Queued,

    /// <summary>Join the running turn, if the user allows it.</summary>
    Steering,
}

/// <summary>When a call returns.</summary>
public enum WaitUntil
{
    /// <summary>Once the message is stored.</summary>
    Accepted,

    /// <summary>Once the agent has taken it up.</summary>
    Delivered,
}

/// <summary>Something that goes to the agent with the text.</summary>
public sealed class Attachment
{
    internal enum Kinds : uint { Path, Image, Text, Terminal }

    internal readonly Kinds Kind;
    internal readonly string? Name, Content;
    internal readonly byte[]? Bytes;

    private Attachment(Kinds kind, string? name, string? content = null, byte[]? bytes = null)
    {
        Kind = kind;
        Name = name;
        Content = content;
        Bytes = bytes;
    }

    /// <summary>A file or directory, by reference. It must exist, inside the chat's folders.</summary>
    public static Attachment Path(string path) => new(Kinds.Path, path);

    /// <summary>A PNG, JPEG, GIF or WebP picture.</summary>
    public static Attachment Image(byte[] bytes) => new(Kinds.Image, null, bytes: bytes);

    /// <summary>A picture from a file anywhere, read when the notification is sent.</summary>
    public static Attachment ImageFile(string path) => new(Kinds.Image, path);

    /// <summary>A named piece of text.</summary>
    public static Attachment Text(string name, string text) => new(Kinds.Text, name, text);

    /// <summary>A command's output, usually named after the command.</summary>
    public static Attachment Terminal(string name, string output) => new(Kinds.Terminal, name, output);
}
