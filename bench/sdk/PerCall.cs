// Sends COUNT messages with the text of FILE and any IMAGE, and prints each call's nanoseconds.

using System.Diagnostics;
using Chatpipe;

using var client = new ChatClient("bench");
var log = File.ReadAllText(args[1]);
var images = args[2..].Select(File.ReadAllBytes).ToArray();
var times = new long[int.Parse(args[0])];
for (var number = 0; number < times.Length; number++)
{
    var text = $"message {number} from C#{log}";
    var start = Stopwatch.GetTimestamp();
    var notification = new Notification(text);
    foreach (var image in images) notification.Attachments.Add(Attachment.Image(image));
    var receipt = client.Inject(notification);
    times[number] = (Stopwatch.GetTimestamp() - start) * 1_000_000_000 / Stopwatch.Frequency;
    Trace.Assert(receipt.Status == MessageStatus.Accepted);
}
Console.WriteLine(string.Join('\n', times));
