"""The two example clients that use no SDK."""

import json
import os
import pty
import select
import subprocess
import time

import pytest
from conftest import ROOT, run, snippets, texts

SCRIPT = ROOT / "examples/upstreamClient.ps1"
UPSTREAM = "pwsh", "-NoProfile", "-File", SCRIPT
NODE = "node", ROOT / "examples/socket-client.mjs"


def test_node_sends_and_reports_refusals(chat, monkeypatch):
    assert run(*NODE, "构建失败 🔥").stdout.startswith("accepted ")
    assert texts(chat) == ["构建失败 🔥"]
    for name, value, words in [
        ("CHATPIPE_TOKEN", "wrong", "Unauthorized"),
        ("CHATPIPE_PIPE", str(chat.folder / "gone/x.sock"), "Cannot reach"),
        ("CHATPIPE_PIPE", "a-name", "full local address"),
    ]:
        monkeypatch.setenv(name, value)
        failed = run(*NODE, "refused", check=False)
        assert (failed.returncode, words in failed.stderr) == (1, True)


def test_the_guide_shows_the_node_client_as_it_is():
    assert snippets("docs/writing-a-client.md", "js") == [NODE[1].read_text()]


def test_upstream_takes_chinese_options_and_piped_commands(chat):
    options = ["--管道名", chat.pipe, "--令牌", chat.token, "-客户端名", "监视器"]
    options += ["-标签", "构建", "-正文", "第一条", "-模式", "queued"]
    lines = "\ufeff第二条 🔥\r\n\r\n/label 新署名\n/mode steering\n/usr/bin\n/quit\nnever\n"
    bare = {name: value for name, value in os.environ.items() if name not in chat.env}
    run(*UPSTREAM, *options, input=lines.encode(), env=bare)
    assert texts(chat) == ["第一条", "第二条 🔥", "/usr/bin"]
    assert [message.label for message in chat.messages] == ["构建", "构建", "新署名"]
    assert {message.client for message in chat.messages} == {"监视器"}


@pytest.mark.chatpipe(rate_per_second=20, burst=1)
def test_upstream_takes_a_powershell_pipeline_at_the_rate_allowed(chat):
    call = f"'一', '二', 3 | & '{SCRIPT}' --client watcher --text 0123 -mode steering"
    run("pwsh", "-NoProfile", "-Command", call)
    assert texts(chat) == ["0123", "一", "二", "3"]


def test_upstream_is_interactive_on_a_terminal(chat):
    terminal, its_end = pty.openpty()
    environment = os.environ | {"TERM": "dumb"}
    process = subprocess.Popen(UPSTREAM, stdin=its_end, stdout=its_end, env=environment)
    to_type, shown, deadline = ["打字\r", "/quit\r"], b"", time.monotonic() + 300
    while process.poll() is None and time.monotonic() < deadline:
        if select.select([terminal], [], [], 0.1)[0]:
            piece = os.read(terminal, 4096)
            # PowerShell asks where the cursor is, and waits for the answer.
            os.write(terminal, b"\x1b[1;1R" * piece.count(b"\x1b[6n"))
            shown += piece
        if to_type and b"message: " in shown:
            os.write(terminal, to_type.pop(0).encode())
            shown = b""
    process.kill()
    assert process.wait() == 0
    assert texts(chat) == ["打字"]


def test_upstream_finds_a_pipe_by_its_name(tmp_path):
    name = f"我的/Pipe {os.getpid()}"
    chatpipe = os.path.join(os.path.dirname(os.environ["SDK_SCENARIOS"]), "chatpipe")
    opened = [chatpipe, "open", "--console", "--json", "--name", name, "--state-dir", tmp_path]
    output = run(*opened, "--", *UPSTREAM, "--pipe", name.lower(), "--text", "by name")
    events = [json.loads(line) for line in output.stdout.splitlines() if line.startswith("{")]
    assert events[-1]["messages"][0]["text"] == "by name"


@pytest.mark.parametrize(
    ("arguments", "piped", "words", "sent"),
    [
        (["--token", "wrong"], b"", "Unauthorized", []),
        (["secret"], b"", "Argument 1 is not an option", []),
        (["--pipe", "/nowhere/x.sock"], b"", "Cannot connect", []),
        ([], "完成\n".encode("gbk"), "not UTF-8", []),
        ([], b"/mode loud\n" + b"x" * 300_000 + b"\nlast", "TooLarge", ["last"]),
    ],
    ids=["token", "option", "pipe", "encoding", "line"],
)
def test_upstream_says_what_went_wrong(chat, arguments, piped, words, sent):
    failed = run(*UPSTREAM, *arguments, input=piped, check=False)
    assert (failed.returncode, texts(chat)) == (1, sent)
    assert words in failed.stderr and "secret" not in failed.stderr
