// Sends COUNT messages on one client and prints each call's nanoseconds.

using System.Diagnostics;
using Chatpipe;

using var client = new ChatClient("bench");
var times = new long[int.Parse(args[0])];
for (var number = 0; number < times.Length; number++)
{
    var text = $"message {number} from C#";
    var start = Stopwatch.GetTimestamp();
    var receipt = client.Inject(text);
    times[number] = (Stopwatch.GetTimestamp() - start) * 1_000_000_000 / Stopwatch.Frequency;
    Trace.Assert(receipt.Status == MessageStatus.Accepted);
}
Console.WriteLine(string.Join('\n', times));
