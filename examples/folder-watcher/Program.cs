// Tells the chat about each new file in a folder, such as a crash report, and sends its end.
//
//     dotnet run --project examples/folder-watcher -- C:\app\crashes "*.log"
//
// It needs CHATPIPE_PIPE and CHATPIPE_TOKEN, and a package source that has Chatpipe.

using System.Threading.Channels;
using Chatpipe;

if (args.Length != 2 || !Directory.Exists(args[0]))
{
    Console.Error.WriteLine("usage: folder-watcher FOLDER PATTERN");
    return 2;
}

try
{
    using var chat = new ChatClient("folder watcher");
    chat.Connect();

    var arrivals = Channel.CreateUnbounded<string>();
    using var watcher = new FileSystemWatcher(Path.GetFullPath(args[0]), args[1]);
    watcher.Created += (_, file) => arrivals.Writer.TryWrite(file.FullPath);
    watcher.Renamed += (_, file) => arrivals.Writer.TryWrite(file.FullPath);
    watcher.Error += (_, error) => Console.Error.WriteLine(error.GetException().Message);
    watcher.EnableRaisingEvents = true;
    Console.WriteLine($"watching {watcher.Path}");

    await foreach (var path in arrivals.Reader.ReadAllAsync())
    {
        var notification = new Notification($"New file {Path.GetFileName(path)}\nIn {watcher.Path}")
        {
            RetryFor = TimeSpan.FromMinutes(10),
        };
        try
        {
            notification.Attachments.Add(Attachment.Text("its last lines", await LastLines(path)));
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException)
        {
            notification.Attachments.Add(Attachment.Text("why it cannot be read", error.Message));
        }
        await chat.InjectAsync(notification);
    }
    return 0;
}
catch (ChatpipeException error)
{
    Console.Error.WriteLine(error.Message);
    return 1;
}

static async Task<string> LastLines(string path)
{
    // A file is announced when it is created, and may be written for a while yet.
    for (var waited = 0; waited < 10 && IsFresh(path); waited++)
    {
        await Task.Delay(TimeSpan.FromSeconds(1));
    }
    using var reader = new StreamReader(File.Open(path, FileMode.Open, FileAccess.Read, FileShare.ReadWrite));
    var lines = new Queue<string>();
    while (await reader.ReadLineAsync() is { } line)
    {
        lines.Enqueue(string.Concat(line.EnumerateRunes().Take(300)));
        if (lines.Count > 100)
        {
            lines.Dequeue();
        }
    }
    return string.Join('\n', lines);
}

static bool IsFresh(string path) => DateTime.UtcNow - File.GetLastWriteTimeUtc(path) < TimeSpan.FromSeconds(1);
