# pwsh -File examples/upstreamClient.ps1 [--pipe NAME] [--token TOKEN] [--text "Build passed"]
#
# A whole chatpipe client in PowerShell 5.1 or 7, with no native library. It sends --text if given,
# then each line that is typed or piped in. /quit ends it; /mode and /label change later messages.
# The file starts with a byte order mark because PowerShell 5.1 would misread the Chinese without.

Set-StrictMode -Version 2
$ErrorActionPreference = 'Stop'

$Usage = @'
Options, with one dash or two:
  --pipe    --管道名    the pipe's name or full address (default: CHATPIPE_PIPE)
  --token   --令牌      its token (default: CHATPIPE_TOKEN, which other users cannot see)
  --client  --客户端名  the name that the user approves (default: upstreamClient)
  --label   --标签      what the chat row names (default: the client's name)
  --text    --正文      a first message
  --mode    --模式      queued (default) or steering
'@
$TimeoutMs = 30000
$Utf8 = [Text.UTF8Encoding]::new($false, $true)
$OnWindows = [Environment]::OSVersion.Platform -eq 'Win32NT'

# PowerShell's own parameter binding does not take names with two dashes.
function Read-Options([string[]] $Words) {
    $options = @{
        pipe = $env:CHATPIPE_PIPE; token = $env:CHATPIPE_TOKEN
        client = 'upstreamClient'; label = ''; text = ''; mode = 'queued'
    }
    $aliases = @{
        '管道名' = 'pipe'; '令牌' = 'token'; '客户端名' = 'client'
        '标签' = 'label'; '正文' = 'text'; '模式' = 'mode'
    }
    for ($i = 0; $i -lt $Words.Count; $i += 2) {
        $name = $Words[$i] -replace '^--?'
        if ($aliases.ContainsKey($name)) { $name = $aliases[$name] }
        # A misplaced word may be the token, so the message gives only its position.
        if ($Words[$i] -notlike '-*' -or -not $options.ContainsKey($name)) {
            throw "Argument $($i + 1) is not an option.`n$Usage"
        }
        if ($i + 1 -eq $Words.Count) { throw "--$name needs a value." }
        $options[$name] = $Words[$i + 1]
    }
    if (-not $options.pipe) { throw "Give --pipe or set CHATPIPE_PIPE.`n$Usage" }
    $options.mode = Read-Mode $options.mode
    $options
}

function Read-Mode([string] $Mode) {
    if ($Mode -notin 'queued', 'steering') { throw 'The mode must be queued or steering.' }
    $Mode.ToLowerInvariant()
}

function Get-NameDigest([string] $Name) {
    $folded = $Utf8.GetBytes($Name.ToLowerInvariant().ToUpperInvariant())
    $digest = [Security.Cryptography.SHA256]::Create().ComputeHash($folded)
    -join ($digest[0..15] | ForEach-Object { $_.ToString('x2') })
}

function Connect-WindowsPipe([string] $Address) {
    $name = $Address -replace '^\\\\\.\\pipe\\'
    if ($name.Contains('\')) { throw 'it is not a pipe on this machine' }
    # The broker hashes the names that Win32 would rewrite.
    if ($name -match '/|[. ]\z') { $name = "chatpipe-$(Get-NameDigest $name)" }
    $pipe = [IO.Pipes.NamedPipeClientStream]::new(
        '.', $name, [IO.Pipes.PipeDirection]::InOut, [IO.Pipes.PipeOptions]::Asynchronous,
        [Security.Principal.TokenImpersonationLevel]::Identification)
    $pipe.Connect(2000)
    $security = if ($PSVersionTable.PSEdition -eq 'Core') {
        [IO.Pipes.PipesAclExtensions]::GetAccessControl($pipe)
    } else {
        $pipe.GetAccessControl()
    }
    $owner = $security.GetOwner([Security.Principal.SecurityIdentifier])
    if ($owner -ne [Security.Principal.WindowsIdentity]::GetCurrent().User) {
        $pipe.Dispose()
        throw 'it belongs to another OS user'
    }
    $pipe
}

function Connect-UnixSocket([string] $Address) {
    if ($Address[0] -ne '/') { $Address = "/tmp/chatpipe-$(id -u)/$(Get-NameDigest $Address).sock" }
    # CurrentUserOnly refuses a socket that another OS user listens on.
    $pipe = [IO.Pipes.NamedPipeClientStream]::new(
        '.', $Address, [IO.Pipes.PipeDirection]::InOut,
        [IO.Pipes.PipeOptions]'Asynchronous, CurrentUserOnly')
    $pipe.Connect(2000)
    $pipe
}

function Connect-Chat([string] $Address) {
    try {
        $pipe = if ($OnWindows) { Connect-WindowsPipe $Address } else { Connect-UnixSocket $Address }
    } catch {
        throw "Cannot connect to the pipe ($($_.Exception.GetBaseException().Message)). " +
            'Open the chat and copy its full address again.'
    }
    @{ Pipe = $pipe; Reader = [IO.StreamReader]::new($pipe, $Utf8); LastId = 0 }
}

# Returns the answer as a table that has either `result` or `error`.
function Invoke-Method($Chat, [string] $Method, $Params) {
    $Chat.LastId++
    $request = @{ jsonrpc = '2.0'; id = $Chat.LastId; method = $Method; params = $Params }
    $bytes = $Utf8.GetBytes((ConvertTo-Json $request -Compress) + "`n")
    try {
        $Chat.Pipe.Write($bytes, 0, $bytes.Length)
    } catch [IO.IOException] {
        throw 'The channel has closed. Open the chat again.'
    }
    $line = $Chat.Reader.ReadLineAsync()
    if (-not $line.Wait($TimeoutMs)) { throw 'The broker does not answer.' }
    if ($null -eq $line.Result) { throw 'The channel has closed. Open the chat again.' }
    $answer = @{ result = $null; error = $null }
    (ConvertFrom-Json $line.Result).PSObject.Properties | ForEach-Object { $answer[$_.Name] = $_.Value }
    $answer
}

function Format-Refusal($Refusal) {
    "$($Refusal.data.kind): $($Refusal.message). $($Refusal.data.hint)"
}

function Send-Text($Chat, $Options, [string] $Text) {
    $params = @{ text = $Text; mode = $Options.mode }
    if ($Options.label) { $params.label = $Options.label }
    $answer = Invoke-Method $Chat 'inject' $params
    # A refused message was not stored, so it is safe to send again.
    while ($answer.error -and $answer.error.data.kind -eq 'RateLimited') {
        Start-Sleep -Milliseconds $answer.error.data.retryAfterMs
        $answer = Invoke-Method $Chat 'inject' $params
    }
    if ($answer.error) { return Write-Failure (Format-Refusal $answer.error) }
    $result = $answer.result
    "$($result.status) id=$($result.id) mode=$($result.mode) queued=$($result.queued)"
}

function Write-Failure([string] $Message) {
    [Console]::Error.WriteLine($Message)
    $script:ExitCode = 1
}

# Returns $null when the input has ended.
function Read-Line {
    if ($null -ne $PipedLines) {
        if ($PipedLines.MoveNext()) { "$($PipedLines.Current)" }
    } elseif ($Stdin) {
        try {
            $Stdin.ReadLine()
        } catch [Text.DecoderFallbackException] {
            throw 'The input is not UTF-8. Save it as UTF-8, or pipe Get-Content -Encoding into this script.'
        }
    } else {
        Read-Host 'message'
    }
}

$ExitCode = 0
$chat = $null
# Naming the variable in the usual way would have PowerShell read all of stdin first, in the
# console's code page.
$PipedLines = $null
if ($MyInvocation.ExpectingInput) { $PipedLines = (Get-Variable input).Value }
$Stdin = $null
if ([Console]::IsInputRedirected) { $Stdin = [IO.StreamReader]::new([Console]::OpenStandardInput(), $Utf8) }

try {
    $options = Read-Options $args
    $chat = Connect-Chat $options.pipe
    $hello = Invoke-Method $chat 'initialize' @{ clientName = $options.client; token = "$($options.token)" }
    if ($hello.error) { throw (Format-Refusal $hello.error) }
    if ($options.text) { Send-Text $chat $options $options.text }

    while ($null -ne ($line = Read-Line) -and $line.Trim() -ne '/quit') {
        if ($line -match '^/mode(\s.*)?$') {
            try { $options.mode = Read-Mode "$($Matches[1])".Trim() } catch { Write-Failure $_ }
        } elseif ($line -match '^/label(\s.*)?$') {
            $options.label = "$($Matches[1])".Trim()
        } elseif ($line.Trim()) {
            Send-Text $chat $options $line
        }
    }
} catch {
    Write-Failure $_.Exception.GetBaseException().Message
} finally {
    if ($chat) { $chat.Pipe.Dispose() }
}
exit $ExitCode
