# Sends COUNT messages with the lines of FILE piped in and any IMAGE, and prints each call's nanoseconds.

param([int] $Count, [string] $File, [string] $Image)

$ErrorActionPreference = 'Stop'
Import-Module Chatpipe
$lines = [IO.File]::ReadAllLines($File)
$bytes = if ($Image) { , [IO.File]::ReadAllBytes($Image) }
$extras = @{}
foreach ($number in 1..$Count) {
    $watch = [Diagnostics.Stopwatch]::StartNew()
    if ($Image) { $extras.Attach = [Chatpipe.Attachment]::Image($bytes) }
    $receipt = $lines | Send-ChatNotification "message $number from PowerShell" -Client bench -PassThru @extras
    $watch.Elapsed.Ticks * 100
    if ($receipt.Status -ne 'Accepted') { throw 'not accepted' }
}
