// Sends COUNT messages that end with the text of FILE, and prints each call's nanoseconds.

using System.Diagnostics;
using Chatpipe;

using var client = new ChatClient("bench");
var log = File.ReadAllText(args[1]);
var times = new long[int.Parse(args[0])];
for (var number = 0; number < times.Length; number++)
{
    var text = $"message {number} from C#{log}";
    var start = Stopwatch.GetTimestamp();
    var receipt = client.Inject(text);
    times[number] = (Stopwatch.GetTimestamp() - start) * 1_000_000_000 / Stopwatch.Frequency;
    Trace.Assert(receipt.Status == MessageStatus.Accepted);
}
Console.WriteLine(string.Join('\n', times));
