"""The installed PowerShell module."""

from conftest import DRIVERS, play_scenarios, run, snippets, texts

PWSH = "pwsh", "-NoProfile", "-NonInteractive"


def script(chat, code):
    path = chat.folder / "nightly.ps1"
    path.write_text(f"$ErrorActionPreference = 'Stop'\n{code}", encoding="utf-8")
    return run(*PWSH, "-File", path).stdout.split()


def test_scenarios():
    play_scenarios("--no-close", *PWSH, "-File", DRIVERS / "driver.ps1")


def test_the_manual(chat):
    manual = snippets("docs/sdk-dotnet.md", "powershell")
    script(chat, "\n".join(manual))
    assert len(chat.messages) == "".join(manual).count("Send-ChatNotification")


def test_piped_input_is_one_message(chat):
    output = script(
        chat,
        """
        '第一行', '', '  第三行 🔥  ' | Send-ChatNotification
        'body' | Send-ChatNotification 'head'
        1, 2 | ForEach-Object { [pscustomobject] @{ Name = "任务$_"; Code = $_ } } |
            Send-ChatNotification
        sh -c 'echo out; echo 错误 >&2' 2>&1 | Sort-Object { "$_" } | Send-ChatNotification
        0 | Send-ChatNotification
        'never' | Send-ChatNotification -WhatIf
        """,
    )
    lines, headed, table, streams, zero = texts(chat)
    assert (lines, headed, zero) == ("第一行\n\n  第三行 🔥  ", "head\nbody", "0")
    assert table.split() == ["Name", "Code", "----", "----", "任务1", "1", "任务2", "2"]
    assert streams == "out\n错误"
    assert {message.client for message in chat.messages} == {"nightly"}
    assert output[:2] == ["What", "if:"]


def test_paths_and_credentials_follow_the_session(chat):
    (chat.folder / "sub").mkdir()
    (chat.folder / "sub/[1].log").write_text("log")
    output = script(
        chat,
        """
        Set-Location sub
        Send-ChatNotification -Attach '[1].log', (Get-Item ../build.log)
        $env:CHATPIPE_TOKEN = 'changed'
        try { Send-ChatNotification 'refused' } catch { $_.FullyQualifiedErrorId }
        """,
    )
    paths = [attachment["path"] for attachment in chat.next_turn().attachments]
    assert paths == [str(chat.folder / "sub/[1].log"), str(chat.folder / "build.log")]
    assert output == ["Unauthorized,Send-ChatNotification"]


def test_stopping_the_pipeline_ends_a_wait(chat):
    chat.set_state("busy")
    output = script(
        chat,
        """
        # PowerShell can fail when two runspaces load a module for the first time at once.
        Import-Module Chatpipe
        $call = [powershell]::Create()
        $null = $call.AddScript('Send-ChatNotification waits -Wait -Client a -Id 1')
        $null = $call.BeginInvoke()
        Send-ChatNotification waits -Client a -Id 1
        Start-Sleep -Seconds 1
        $call.Stop()
        $call.InvocationStateInfo.State
        """,
    )
    assert (output, chat.held) == (["Stopped"], 1)
