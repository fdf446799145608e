# Drives the PowerShell module. Each call runs Send-ChatNotification in a runspace of its own.

$ErrorActionPreference = 'Stop'

$send = {
    param($Tag, $Fields, $Image)
    function Hex($Text) { [Convert]::ToHexString([Text.Encoding]::UTF8.GetBytes($Text)) }

    $named = @{ Client = $Fields.name; Wait = [bool] $Fields.wait; PassThru = $true }
    'label', 'mode', 'id', 'topic', 'ttlSeconds' | Where-Object { $Fields.ContainsKey($_) } |
        ForEach-Object { $named[$_] = $Fields[$_] }
    if ($Fields.meta) {
        $named += @{ Caller = $true; Meta = ConvertFrom-Json $Fields.meta }
    } else {
        'pipe', 'token' | Where-Object { $Fields.ContainsKey($_) } | ForEach-Object { $named[$_] = $Fields[$_] }
    }
    if ($Fields.timeoutMs) { $named.TimeoutSeconds = $Fields.timeoutMs / 1000 }
    if ($Fields.retryForMs) { $named.RetryForSeconds = $Fields.retryForMs / 1000 }
    $attach = @(
        if ($Fields.path) { $Fields.path }
        if ($null -ne $Image) { [Chatpipe.Attachment]::Image($Image) }
        if ($Fields.notes) { [Chatpipe.Attachment]::Text('notes', $Fields.notes) }
        if ($Fields.output) { [Chatpipe.Attachment]::Terminal('make', $Fields.output) }
    )
    if ($attach) { $named.Attach = $attach }
    try {
        $receipt = $Fields.text | Send-ChatNotification @named
        [Console]::WriteLine("$Tag sent $($receipt.Status) $($receipt.Mode) $($receipt.Queued) $(Hex $receipt.Id)")
    } catch [Chatpipe.ChatpipeException] {
        $failure = $_.Exception
        $delay = $failure.RetryAfter.TotalMilliseconds ?? '-'
        [Console]::WriteLine("$Tag failed $($failure.Kind) $($failure.Retryable) $delay $(Hex $failure.Hint)")
    } catch {
        [Console]::WriteLine("$Tag crashed: $_")
    }
}

$session = [initialsessionstate]::CreateDefault2()
$session.ImportPSModule('Chatpipe')
$pool = [runspacefactory]::CreateRunspacePool(1, 4, $session, $Host)
$pool.Open()
$stdin = [IO.StreamReader]::new([Console]::OpenStandardInput())
while ($line = $stdin.ReadLine()) {
    $tag, $operation, $pairs = $line.Split(' ')
    $fields = if ($operation -eq 'client') { @{} } else { $client.Clone() }
    $image = $null
    foreach ($pair in $pairs) {
        $name, $hex = $pair.Split('=')
        $bytes = [Convert]::FromHexString($hex)
        if ($name -eq 'image') { $image = $bytes } else { $fields[$name] = [Text.Encoding]::UTF8.GetString($bytes) }
    }
    if ($operation -eq 'client') {
        $client = $fields
        [Console]::WriteLine("$tag done")
    } else {
        $call = [powershell]::Create().AddScript($send, $true).AddArgument($tag).AddArgument($fields).AddArgument($image)
        $call.RunspacePool = $pool
        $null = $call.BeginInvoke()
    }
}
$pool.Dispose()
