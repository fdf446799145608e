# Send-ChatNotification, over the .NET package. It keeps to the syntax of PowerShell 5.1.

Set-StrictMode -Version 2

<#
.SYNOPSIS
Sends a notification to a Copilot chat in VS Code.

.DESCRIPTION
Everything that is piped in becomes one message, with objects formatted as the console would show
them. The chat is the one that CHATPIPE_PIPE and CHATPIPE_TOKEN name, unless -Pipe or -Caller is
given. A failure is a terminating error whose Exception has Kind, Hint, Retryable and RetryAfter.

.EXAMPLE
Send-ChatNotification 'The nightly build failed.'

.EXAMPLE
dotnet test 2>&1 | Send-ChatNotification 'The tests have finished.' -Label tests
#>
function Send-ChatNotification {
    [CmdletBinding(DefaultParameterSetName = 'Pipe', SupportsShouldProcess, PositionalBinding = $false)]
    [OutputType([Chatpipe.Receipt])]
    param(
        # The message, or its first line if something is piped in.
        [Parameter(Position = 0)] [string] $Text,
        # What is piped in.
        [Parameter(ValueFromPipeline)] [psobject] $InputObject,
        # Who or what the chat row names. Default: the client's name.
        [string] $Label,
        # Queued waits until the chat is free. Steering joins the running turn.
        [Chatpipe.DeliveryMode] $Mode = 'Queued',
        # An idempotency key: for 24 hours, sending it again delivers nothing more.
        [string] $Id,
        # Replaces this client's still-held message on the same topic.
        [string] $Topic,
        # Expire after this many seconds rather than arrive late.
        [ValidateRange(1, 2147483647)] [int] $TtlSeconds,
        # Paths inside the chat's folders, or [Chatpipe.Attachment] objects.
        [ValidateNotNullOrEmpty()] [object[]] $Attach,
        # Return once the agent has taken the message up, instead of once it is stored.
        [switch] $Wait,
        # The name that the user approves. Default: the calling script's name.
        [string] $Client,
        # The pipe's name or full address.
        [Parameter(ParameterSetName = 'Pipe')] [string] $Pipe,
        # The channel's token.
        [Parameter(ParameterSetName = 'Pipe')] [string] $Token,
        # Send to the chat that started this shell or made an MCP tool call.
        [Parameter(ParameterSetName = 'Caller', Mandatory)] [switch] $Caller,
        # That tool call's _meta.
        [Parameter(ParameterSetName = 'Caller')] [object] $Meta,
        # How long one attempt may take. Default: 30, and no limit on the wait for delivery.
        [ValidateRange(0.001, 1e9)] [double] $TimeoutSeconds,
        # For how long a retryable failure is tried again.
        [ValidateRange(0.0, 1e9)] [double] $RetryForSeconds,
        # Output the receipt.
        [switch] $PassThru
    )

    begin {
        $items = [Collections.Generic.List[object]]::new()
        if ($Text) { $items.Add($Text) }
    }

    process {
        if ($null -ne $InputObject) { $items.Add($InputObject) }
    }

    end {
        $given = $PSBoundParameters
        $chat = $null
        try {
            $notification = [Chatpipe.Notification]::new((Format-Message $items))
            $notification.Mode = $Mode
            foreach ($name in 'Label', 'Id', 'Topic') {
                if ($given[$name]) { $notification.$name = $given[$name] }
            }
            if ($TtlSeconds) { $notification.TimeToLive = [timespan]::FromSeconds($TtlSeconds) }
            if ($Wait) { $notification.Wait = 'Delivered' }
            foreach ($item in $Attach) {
                if ($item -isnot [Chatpipe.Attachment]) {
                    # PowerShell's location is not the process's working directory.
                    $path = if ($item -is [IO.FileSystemInfo]) { $item.FullName } else { "$item" }
                    $item = [Chatpipe.Attachment]::Path($PSCmdlet.GetUnresolvedProviderPathFromPSPath($path))
                }
                $notification.Attachments.Add($item)
            }

            $options = [Chatpipe.ChatClientOptions]::new()
            foreach ($name in 'Pipe', 'Token') {
                if ($given.ContainsKey($name)) { $options.$name = $given[$name] }
            }
            if ($TimeoutSeconds) { $options.Timeout = [timespan]::FromSeconds($TimeoutSeconds) }
            if ($RetryForSeconds) { $options.RetryFor = [timespan]::FromSeconds($RetryForSeconds) }
            if (-not $Client) { $Client = [IO.Path]::GetFileNameWithoutExtension($MyInvocation.ScriptName) }
            if (-not $Client) { $Client = 'PowerShell' }

            if (-not $PSCmdlet.ShouldProcess('the chat', "Send a notification as $Client")) { return }
            $chat = if ($Caller) {
                $json = if ($null -eq $Meta) { '{}' } else { ConvertTo-Json $Meta -Compress -Depth 20 }
                [Chatpipe.ChatClient]::ForCaller($Client, $json, $options)
            } else {
                [Chatpipe.ChatClient]::new($Client, $options)
            }
            $task = $chat.InjectAsync($notification, [Threading.CancellationToken]::None)
            # Ctrl-C is heard only between statements.
            while ([Threading.Tasks.Task]::WaitAny(@($task), 50) -lt 0) { }
            $receipt = $task.GetAwaiter().GetResult()
        } catch [Chatpipe.ChatpipeException] {
            $failure = $_.Exception.GetBaseException()
            $PSCmdlet.ThrowTerminatingError(
                [Management.Automation.ErrorRecord]::new($failure, "$($failure.Kind)", 'NotSpecified', $null))
        } finally {
            if ($chat) { $chat.Dispose() }
        }
        if ($PassThru) { $receipt }
    }
}

# Strings stay as they are. Runs of other objects are formatted together, so a table has one head.
function Format-Message($Items) {
    $lines = [Collections.Generic.List[string]]::new()
    $objects = [Collections.Generic.List[object]]::new()
    $formatObjects = {
        $lines.Add(($objects | Out-String -Width 4096 -Stream | ForEach-Object TrimEnd) -join "`n")
        $objects.Clear()
    }
    foreach ($item in $Items) {
        # Under 2>&1, each line of a program's stderr arrives as an error record.
        if ($item -is [Management.Automation.ErrorRecord]) { $item = $item.Exception.Message }
        if ($item -is [string]) {
            if ($objects.Count) { & $formatObjects }
            $lines.Add($item)
        } else {
            $objects.Add($item)
        }
    }
    if ($objects.Count) { & $formatObjects }
    ($lines -join "`n").Trim("`n")
}

Export-ModuleMember -Function Send-ChatNotification
