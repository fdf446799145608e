"""The NuGet package, restored from a local feed into a project outside the checkout."""

import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from conftest import DRIVERS, ROOT, play_scenarios, run, snippets

MANUAL = snippets("docs/sdk-dotnet.md", "csharp")

# One build serves every test: the first argument names the class whose Main runs.
DISPATCH = """
var main = Type.GetType(args[0]).GetMethod("Main");
await (main.Invoke(null, [args[1..]]) as Task ?? Task.CompletedTask);
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    project = tmp_path_factory.mktemp("dotnet")
    shutil.copy(ROOT / "bench/sdk/PerCall.csproj", project / "Sample.csproj")
    shutil.copy(DRIVERS / "Driver.cs", project)
    shutil.copy(ROOT / "sdk-tests/programs/Lifetimes.cs", project)
    (project / "Program.cs").write_text(DISPATCH)
    for number, snippet in enumerate(MANUAL):
        usings, body = snippet.split("\n\n", 1)
        main = f"public static async Task Main(string[] args) {{\n{body}}}"
        (project / f"{number}.cs").write_text(f"{usings}\nclass Snippet{number} {{ {main} }}")
    run("dotnet", "build", "--source", os.environ["SDK_NUGET"], "--output", "out", cwd=project)
    return "dotnet", project / "out/Sample.dll"


@pytest.mark.parametrize("style", ["blocking", "async"])
def test_scenarios(program, style):
    play_scenarios(*program, "Driver", style)


def test_cancellation_disposal_and_collection(program, chat):
    chat.set_state("busy")
    lines = run(*program, "Lifetimes").stdout.split()
    assert lines == ["Closed", "WaitingForActivation", "NoCredential"]
    chat.set_state("idle")
    assert {message.client for message in chat.next_turn().messages} == {"Sample"}


@pytest.mark.parametrize("number", range(len(MANUAL)))
def test_the_manual(program, chat, number):
    run(*program, f"Snippet{number}")
    assert chat.next_turn().messages


def test_the_package_has_both_frameworks_and_the_native_library():
    (package,) = Path(os.environ["SDK_NUGET"]).glob("*.nupkg")
    assert set(zipfile.ZipFile(package).namelist()) >= {
        "lib/netstandard2.0/Chatpipe.dll",
        "lib/net10.0/Chatpipe.dll",
        "runtimes/linux-x64/native/libchatpipe_ffi.so",
    }


def test_the_error_kinds_are_those_of_the_header():
    def members(path):
        pairs = re.findall(r"^ +(?:CHATPIPE_)?(\w+) = (-?\d+),", path.read_text(), re.MULTILINE)
        return [(name.replace("_", "").lower(), number) for name, number in pairs]

    header = members(ROOT / "sdk-ffi/include/chatpipe.h")
    statuses = header[header.index(("ok", "0")) + 1 :]
    statuses = statuses[: [number for _, number in statuses].index("0")]
    assert members(ROOT / "sdk-ffi/dotnet/ErrorKind.cs") == statuses
