// Cancels, disposes and collects under calls in progress. The chat in the environment is busy.

using Chatpipe;

public static class Lifetimes
{
    public static async Task Main(string[] args)
    {
        var client = new ChatClient();
        Notification Waiting(string text) => new(text) { Wait = WaitUntil.Delivered };

        using var cancel = new CancellationTokenSource();
        var cancelled = client.InjectAsync(Waiting("cancelled"), cancel.Token);
        var blocked = Task.Run(() => client.Inject(Waiting("blocked"), cancel.Token));
        var disposed = client.InjectAsync(Waiting("disposed"));
        var unreferenced = new ChatClient().InjectAsync(Waiting("unreferenced"));
        await client.InjectAsync("behind the others");
        GC.Collect();
        GC.WaitForPendingFinalizers();

        cancel.Cancel();
        await Throws<OperationCanceledException>(() => cancelled);
        await Throws<OperationCanceledException>(() => blocked);
        await Throws<ArgumentOutOfRangeException>(() => client.InjectAsync(new("x") { TimeToLive = TimeSpan.Zero }));
        await Throws<ArgumentNullException>(() => client.InjectAsync((Notification)null));
        client.Connect();

        client.Dispose();
        client.Dispose();
        Console.WriteLine((await Throws<ChatpipeException>(() => disposed)).Kind);
        await Throws<ObjectDisposedException>(() => client.InjectAsync("late"));
        Console.WriteLine(unreferenced.Status);

        Environment.SetEnvironmentVariable("CHATPIPE_PIPE", null);
        Console.WriteLine((await Throws<ChatpipeException>(() => new ChatClient().InjectAsync("nowhere"))).Kind);
    }

    static async Task<T> Throws<T>(Func<Task> action) where T : Exception
    {
        try { await action(); }
        catch (T expected) { return expected; }
        throw new Exception($"no {typeof(T).Name} was thrown");
    }
}
