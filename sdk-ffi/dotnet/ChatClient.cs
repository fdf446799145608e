using System;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

namespace Chatpipe;

/// <summary>
/// Sends notifications to one chat. It connects when it is first used, and again when it needs to.
/// Any number of threads and tasks may share it.
/// </summary>
public sealed class ChatClient : IDisposable
{
    // A field, so that the collector never frees what the library may still call.
    private static readonly unsafe Native.Callback OnFinished = Finish;

    private readonly Native.ClientHandle handle;
    private int disposed;

    /// <summary>Makes a client for the chat that the options or the environment name.</summary>
    /// <param name="name">What the user approves, and the default label. Default: the program's name.</param>
    /// <param name="options">The credential, timeout and retry period.</param>
    public ChatClient(string? name = null, ChatClientOptions? options = null)
    {
        using var arguments = new Arguments();
        Native.Check(Native.chatpipe_client_new(arguments.Copy(name, options), out handle));
    }

    private ChatClient(Native.ClientHandle handle) => this.handle = handle;

    /// <summary>Makes a client for the chat that started this process or made an MCP tool call.</summary>
    /// <param name="name">What the user approves, and the default label. Default: the program's name.</param>
    /// <param name="metaJson">The tool call's <c>_meta</c> object as JSON, if there is one.</param>
    /// <param name="options">The timeout and retry period. Its pipe and token are not used.</param>
    public static ChatClient ForCaller(string? name = null, string? metaJson = null, ChatClientOptions? options = null)
    {
        using var arguments = new Arguments();
        Native.Check(Native.chatpipe_client_for_caller(arguments.Copy(metaJson), arguments.Copy(name, options), out var handle));
        return new ChatClient(handle);
    }

    /// <summary>Checks the pipe and token without sending a message.</summary>
    public void Connect() => Native.Check(Native.chatpipe_client_connect(handle, IntPtr.Zero));

    /// <summary>Sends one notification and waits for the answer.</summary>
    /// <exception cref="ChatpipeException">It was refused, or no answer came.</exception>
    public unsafe Receipt Inject(Notification notification, CancellationToken cancellationToken = default)
    {
        if (cancellationToken.CanBeCanceled) return InjectAsync(notification, cancellationToken).GetAwaiter().GetResult();
        using var arguments = new Arguments();
        Native.Check(Native.chatpipe_client_inject(handle, arguments.Copy(notification), out var answer));
        var receipt = new Receipt(answer);
        Native.chatpipe_receipt_free(answer);
        return receipt;
    }

    /// <summary>
    /// Sends one notification and holds no thread meanwhile. Calls leave in the order in which they
    /// were made. Cancelling does not take back a message that has left.
    /// </summary>
    /// <exception cref="ChatpipeException">It was refused, or no answer came.</exception>
    public async Task<Receipt> InjectAsync(Notification notification, CancellationToken cancellationToken = default)
    {
        cancellationToken.ThrowIfCancellationRequested();
        var completion = new TaskCompletionSource<Receipt>(TaskCreationOptions.RunContinuationsAsynchronously);
        using var call = Start(notification, completion);
        using var registration = cancellationToken.Register(() => completion.TrySetCanceled(cancellationToken));
        var receipt = await completion.Task.ConfigureAwait(false);
        // Collecting the client would close it under the call.
        GC.KeepAlive(this);
        return receipt;
    }

    /// <summary>
    /// Hangs up. Calls in progress fail with <see cref="ErrorKind.Closed"/>. Messages that were
    /// accepted are still delivered.
    /// </summary>
    public void Dispose()
    {
        if (Interlocked.Exchange(ref disposed, 1) != 0) return;
        // The handle is released only after the blocking calls that use it have returned.
        Native.chatpipe_client_close(handle);
        handle.Dispose();
    }

    private Native.CallHandle Start(Notification notification, TaskCompletionSource<Receipt> completion)
    {
        using var arguments = new Arguments();
        var message = arguments.Copy(notification);
        var context = GCHandle.Alloc(completion);
        try
        {
            Native.Check(Native.chatpipe_client_start(handle, message, OnFinished, GCHandle.ToIntPtr(context), out var call));
            return call;
        }
        catch
        {
            context.Free();
            throw;
        }
    }

    private static unsafe void Finish(IntPtr pointer, Native.Receipt* receipt, Native.Error* error)
    {
        var context = GCHandle.FromIntPtr(pointer);
        var completion = (TaskCompletionSource<Receipt>)context.Target!;
        context.Free();
        if (receipt != null) completion.TrySetResult(new Receipt(receipt));
        else completion.TrySetException(new ChatpipeException(error));
    }
}

/// <summary>The choices that make a <see cref="ChatClient"/>.</summary>
public sealed class ChatClientOptions
{
    /// <summary>The pipe's name or full address. Default: <c>CHATPIPE_PIPE</c>.</summary>
    public string? Pipe { get; set; }

    /// <summary>The channel's token. Default: <c>CHATPIPE_TOKEN</c>.</summary>
    public string? Token { get; set; }

    /// <summary>How long one attempt may take. Default: 30 seconds, and no limit on the wait for delivery.</summary>
    public TimeSpan? Timeout { get; set; }

    /// <summary>For how long a retryable failure is tried again. Default: no second try.</summary>
    public TimeSpan? RetryFor { get; set; }
}
