# Sends COUNT messages with the lines of FILE piped in, and prints each call's nanoseconds.

param([int] $Count, [string] $File)

$ErrorActionPreference = 'Stop'
$lines = [IO.File]::ReadAllLines($File)
foreach ($number in 1..$Count) {
    $watch = [Diagnostics.Stopwatch]::StartNew()
    $receipt = $lines | Send-ChatNotification "message $number from PowerShell" -Client bench -PassThru
    $watch.Elapsed.Ticks * 100
    if ($receipt.Status -ne 'Accepted') { throw 'not accepted' }
}
