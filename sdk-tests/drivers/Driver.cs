// Drives the .NET package: `Driver blocking|async`.

using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;
using System.Threading.Tasks;
using Chatpipe;

public static class Driver
{
    public static void Main(string[] args)
    {
        ChatClient client = null;
        for (string line; (line = Console.ReadLine()) != null;)
        {
            var words = line.Split(' ');
            var fields = new Fields(words.Skip(2));
            var tag = words[0];
            var current = client;
            if (words[1] == "client")
                Answer(tag, () => { client = MakeClient(fields); return Task.FromResult<Receipt>(null); });
            else if (words[1] == "close")
                Answer(tag, () => { current.Dispose(); return Task.FromResult<Receipt>(null); });
            else if (args[0] == "async")
                Answer(tag, () => current.InjectAsync(MakeNotification(fields)));
            else
                Answer(tag, () => Task.Factory.StartNew(() => current.Inject(MakeNotification(fields)), TaskCreationOptions.LongRunning));
        }
    }

    static async void Answer(string tag, Func<Task<Receipt>> action)
    {
        try
        {
            var receipt = await action();
            if (receipt == null) Console.WriteLine($"{tag} done");
            else Console.WriteLine($"{tag} sent {receipt.Status} {receipt.Mode} {receipt.Queued} {Hex(receipt.Id)}");
        }
        catch (ChatpipeException error)
        {
            var delay = error.RetryAfter?.TotalMilliseconds ?? -1;
            Console.WriteLine($"{tag} failed {error.Kind} {error.Retryable} {delay} {Hex(error.Hint)}");
        }
    }

    static ChatClient MakeClient(Fields fields)
    {
        var options = new ChatClientOptions
        {
            Pipe = fields["pipe"],
            Token = fields["token"],
            Timeout = fields.Span("timeoutMs", 1),
            RetryFor = fields.Span("retryForMs", 1),
        };
        return fields["meta"] == null
            ? new ChatClient(fields["name"], options)
            : ChatClient.ForCaller(fields["name"], fields["meta"], options);
    }

    static Notification MakeNotification(Fields fields)
    {
        var notification = new Notification(fields["text"])
        {
            Label = fields["label"],
            Id = fields["id"],
            Topic = fields["topic"],
            Mode = fields["mode"] == "steering" ? DeliveryMode.Steering : DeliveryMode.Queued,
            Wait = fields["wait"] == "delivered" ? WaitUntil.Delivered : WaitUntil.Accepted,
            TimeToLive = fields.Span("ttlSeconds", 1000),
            Timeout = fields.Span("timeoutMs", 1),
            RetryFor = fields.Span("retryForMs", 1),
        };
        if (fields["path"] != null) notification.Attachments.Add(Attachment.Path(fields["path"]));
        if (fields["image"] != null) notification.Attachments.Add(Attachment.Image(fields.Bytes["image"]));
        if (fields["notes"] != null) notification.Attachments.Add(Attachment.Text("notes", fields["notes"]));
        if (fields["output"] != null) notification.Attachments.Add(Attachment.Terminal("make", fields["output"]));
        return notification;
    }

    static string Hex(string text) => BitConverter.ToString(Encoding.UTF8.GetBytes(text)).Replace("-", "");

    sealed class Fields
    {
        public readonly Dictionary<string, byte[]> Bytes;

        public Fields(IEnumerable<string> pairs)
        {
            Bytes = pairs.Select(pair => pair.Split('=')).ToDictionary(
                pair => pair[0],
                pair => Enumerable.Range(0, pair[1].Length / 2).Select(i => Convert.ToByte(pair[1].Substring(2 * i, 2), 16)).ToArray());
        }

        public string this[string name] => Bytes.ContainsKey(name) ? Encoding.UTF8.GetString(Bytes[name]) : null;

        public TimeSpan? Span(string name, double milliseconds) =>
            this[name] == null ? (TimeSpan?)null : TimeSpan.FromMilliseconds(int.Parse(this[name]) * milliseconds);
    }
}
