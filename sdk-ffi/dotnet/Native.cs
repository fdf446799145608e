// The declarations of chatpipe.h. A C bool is a byte here, so that no struct needs marshalling.

using System;
using System.Runtime.InteropServices;

namespace Chatpipe;

internal static unsafe class Native
{
    private const string Library = "chatpipe_ffi";
    private const CallingConvention C = CallingConvention.Cdecl;

    public const uint Forever = uint.MaxValue;

    public struct Str
    {
        public byte* Data;
        public nuint Length;
    }

    public struct Options
    {
        public Str Name, Pipe, Token;
        public uint TimeoutMs, RetryForMs;
    }

    public struct Attachment
    {
        public uint Kind;
        public Str Name, Content;
    }

    public struct Message
    {
        public Str Text, Label, Id, Topic;
        public Attachment* Attachments;
        public nuint AttachmentCount;
        public uint TtlSeconds, TimeoutMs, RetryForMs;
        public byte Steering, WaitDelivered;
    }

#pragma warning disable CS0649 // The library fills these in.
    public struct Receipt
    {
        public Str Id;
        public MessageStatus Status;
        public byte Steering, Queued;
    }

    public struct Error
    {
        public ErrorKind Status;
        public byte Retryable;
        public long RetryAfterMs;
        public byte* Kind, Message, Hint;
    }
#pragma warning restore CS0649

    [UnmanagedFunctionPointer(C)]
    public delegate void Callback(IntPtr context, Receipt* receipt, Error* error);

    public sealed class ClientHandle() : SafeHandle(IntPtr.Zero, ownsHandle: true)
    {
        public override bool IsInvalid => handle == IntPtr.Zero;

        protected override bool ReleaseHandle()
        {
            chatpipe_client_free(handle);
            return true;
        }
    }

    public sealed class CallHandle() : SafeHandle(IntPtr.Zero, ownsHandle: true)
    {
        public override bool IsInvalid => handle == IntPtr.Zero;

        protected override bool ReleaseHandle()
        {
            chatpipe_call_free(handle);
            return true;
        }
    }

    /// <summary>Throws unless the call that this thread just made succeeded.</summary>
    public static void Check(int status)
    {
        if (status != 0) throw new ChatpipeException(chatpipe_last_error());
    }

    [DllImport(Library, CallingConvention = C)]
    public static extern int chatpipe_client_new(in Options options, out ClientHandle client);

    [DllImport(Library, CallingConvention = C)]
    public static extern int chatpipe_client_for_caller(Str meta, in Options options, out ClientHandle client);

    [DllImport(Library, CallingConvention = C)]
    public static extern int chatpipe_client_connect(ClientHandle client, IntPtr limits);

    [DllImport(Library, CallingConvention = C)]
    public static extern int chatpipe_client_inject(ClientHandle client, in Message message, out Receipt* receipt);

    [DllImport(Library, CallingConvention = C)]
    public static extern int chatpipe_client_start(
        ClientHandle client, in Message message, Callback callback, IntPtr context, out CallHandle call);

    [DllImport(Library, CallingConvention = C)]
    public static extern void chatpipe_client_close(ClientHandle client);

    [DllImport(Library, CallingConvention = C)]
    public static extern void chatpipe_receipt_free(Receipt* receipt);

    [DllImport(Library, CallingConvention = C)]
    private static extern void chatpipe_client_free(IntPtr client);

    [DllImport(Library, CallingConvention = C)]
    private static extern void chatpipe_call_free(IntPtr call);

    [DllImport(Library, CallingConvention = C)]
    private static extern Error* chatpipe_last_error();
}
