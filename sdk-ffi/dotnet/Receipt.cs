using System.Text;

namespace Chatpipe;

/// <summary>What became of a notification.</summary>
public sealed class Receipt
{
    internal unsafe Receipt(Native.Receipt* receipt)
    {
        Id = Encoding.UTF8.GetString(receipt->Id.Data, (int)receipt->Id.Length);
        Status = receipt->Status;
        Mode = receipt->Steering != 0 ? DeliveryMode.Steering : DeliveryMode.Queued;
        Queued = receipt->Queued != 0;
    }

    /// <summary>The message's id. For a duplicate, the original's.</summary>
    public string Id { get; }

    /// <summary>How far the message has come.</summary>
    public MessageStatus Status { get; }

    /// <summary>The mode really used.</summary>
    public DeliveryMode Mode { get; }

    /// <summary>False if the chat was free and nothing held the message.</summary>
    public bool Queued { get; }

    /// <inheritdoc/>
    public override string ToString() => $"{Status} {Id}";
}

/// <summary>How far a message has come.</summary>
public enum MessageStatus
{
    /// <summary>It is stored. It will be delivered once, or the user will be told.</summary>
    Accepted,

    /// <summary>It is stored, and held until the user approves this client.</summary>
    AwaitingApproval,

    /// <summary>The agent has taken it up.</summary>
    Delivered,

    /// <summary>It repeats an earlier message and was not stored again.</summary>
    Duplicate,

    /// <summary>A newer message on its topic took its place.</summary>
    Replaced,
}
