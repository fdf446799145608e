using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Text;
using System.Threading;

namespace Chatpipe;

/// <summary>Copies the arguments of one native call into memory that lives until it is disposed.</summary>
internal sealed unsafe class Arguments : IDisposable
{
    private readonly List<IntPtr> blocks = new();

    public Native.Options Copy(string? name, ChatClientOptions? options) => new()
    {
        // Under `dotnet app.dll` the executable's name would be the same for every program.
        Name = Copy(name ?? Assembly.GetEntryAssembly()?.GetName().Name),
        // On Unix, .NET keeps its own copy of the environment, and the library would miss changes.
        Pipe = Copy(options?.Pipe ?? Variable("CHATPIPE_PIPE")),
        Token = Copy(options?.Token ?? Variable("CHATPIPE_TOKEN")),
        TimeoutMs = Count(options?.Timeout, TimeSpan.TicksPerMillisecond, "Timeout"),
        RetryForMs = Period(options?.RetryFor),
    };

    public Native.Message Copy(Notification notification)
    {
        if (notification is null) throw new ArgumentNullException(nameof(notification));
        var items = notification.Attachments.ToArray();
        var attachments = (Native.Attachment*)(items.Length == 0 ? null : Allocate(sizeof(Native.Attachment) * items.Length));
        for (var i = 0; i < items.Length; i++)
        {
            var item = items[i] ?? throw new ArgumentException("An attachment is null.", nameof(notification));
            var content = item.Bytes is null ? Copy(item.Content) : Copy(item.Bytes);
            attachments[i] = new() { Kind = (uint)item.Kind, Name = Copy(item.Name), Content = content };
        }
        return new()
        {
            Text = Copy(notification.Text),
            Label = Copy(notification.Label),
            Id = Copy(notification.Id),
            Topic = Copy(notification.Topic),
            Attachments = attachments,
            AttachmentCount = (nuint)items.Length,
            TtlSeconds = Count(notification.TimeToLive, TimeSpan.TicksPerSecond, "TimeToLive"),
            TimeoutMs = Count(notification.Timeout, TimeSpan.TicksPerMillisecond, "Timeout"),
            RetryForMs = Period(notification.RetryFor),
            Steering = Convert.ToByte(notification.Mode == DeliveryMode.Steering),
            WaitDelivered = Convert.ToByte(notification.Wait == WaitUntil.Delivered),
        };
    }

    public Native.Str Copy(string? text)
    {
        if (text is null) return default;
        var length = Encoding.UTF8.GetByteCount(text);
        var data = Allocate(length);
        fixed (char* characters = text) Encoding.UTF8.GetBytes(characters, text.Length, data, length);
        return new() { Data = data, Length = (nuint)length };
    }

    public void Dispose() => blocks.ForEach(Marshal.FreeHGlobal);

    private static string Variable(string name) => Environment.GetEnvironmentVariable(name) ?? "";

    private Native.Str Copy(byte[] bytes)
    {
        var data = Allocate(bytes.Length);
        Marshal.Copy(bytes, 0, (IntPtr)data, bytes.Length);
        return new() { Data = data, Length = (nuint)bytes.Length };
    }

    private byte* Allocate(int bytes)
    {
        var block = Marshal.AllocHGlobal(Math.Max(bytes, 1));
        blocks.Add(block);
        return (byte*)block;
    }

    // To the library zero means "the default", so a period of zero goes as the shortest there is.
    private static uint Period(TimeSpan? period) =>
        period == TimeSpan.Zero ? 1 : Count(period, TimeSpan.TicksPerMillisecond, "RetryFor");

    /// <summary>The span in whole units, rounded up. Zero if there is none.</summary>
    private static uint Count(TimeSpan? span, long ticksPerUnit, string name)
    {
        if (span is not { } value) return 0;
        if (value == Timeout.InfiniteTimeSpan) return Native.Forever;
        if (value <= TimeSpan.Zero) throw new ArgumentOutOfRangeException(name, value, $"{name} must be positive.");
        return (uint)Math.Min((value.Ticks - 1) / ticksPerUnit + 1, Native.Forever);
    }
}
