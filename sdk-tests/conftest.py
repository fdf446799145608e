"""What the tests of every language share. `cargo xtask python` and `ffi` set up their tools."""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DRIVERS = ROOT / "sdk-tests/drivers"


def run(*command, check=True, **options):
    """Run a program to its end, and show its output if it fails."""
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    done = subprocess.run(command, capture_output=True, timeout=900, check=False, **options)
    done.stdout, done.stderr = (it.decode(errors="replace") for it in (done.stdout, done.stderr))
    assert done.returncode == 0 or not check, f"{done.stdout}\n{done.stderr}"
    return done


def play_scenarios(*driver, **options):
    """Play `scenarios.json` through a driver."""
    assert "scenarios passed" in run(os.environ["SDK_SCENARIOS"], *driver, **options).stdout


def snippets(page, language):
    """The code blocks in this language on a page of the manual."""
    text = (ROOT / page).read_text(encoding="utf-8")
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert found, f"{page} has no {language}"
    return found


@pytest.fixture
def chat(chatpipe_chat, monkeypatch):
    """A chat that the environment points to, whose folder is the current one and has a log."""
    (chatpipe_chat.folder / "build.log").write_text("error: 1 test failed\n")
    monkeypatch.chdir(chatpipe_chat.folder)
    return chatpipe_chat


def texts(chat):
    """The text of every message, once a free chat has been given all that it accepted."""
    deadline = time.monotonic() + 120
    while chat.held and time.monotonic() < deadline:
        time.sleep(0.01)
    return [message.text for message in chat.messages]
