"""The generated bindings: Kotlin and Ruby run, and Swift is only generated."""

import os
from pathlib import Path

import pytest
from conftest import DRIVERS, play_scenarios, run, snippets

KOTLIN = snippets("docs/sdk-uniffi.md", "kotlin")


@pytest.fixture(scope="module")
def bindings():
    return Path(os.environ["SDK_UNIFFI"])


@pytest.fixture(scope="module")
def java(bindings, tmp_path_factory):
    project = tmp_path_factory.mktemp("kotlin")
    for number, snippet in enumerate(KOTLIN):
        (project / f"Snippet{number}.kt").write_text(f"package manual{number}\n{snippet}")
    jars = os.environ["CLASSPATH"]
    sources = bindings / "kotlin", DRIVERS / "Driver.kt", project
    quick = "-XX:TieredStopAtLevel=1"
    run("kotlinc", f"-J{quick}", "-nowarn", "-cp", jars, *sources, "-d", project / "classes")
    library = f"-Djna.library.path={bindings}/lib"
    return "java", quick, library, "-cp", f"{jars}:{project}/classes"


@pytest.fixture
def ruby(bindings, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(bindings / "lib"))
    return "ruby", "-rio/wait", "-I", bindings / "ruby"


@pytest.mark.parametrize("style", ["blocking", "async"])
def test_kotlin_scenarios(java, style):
    play_scenarios(*java, "DriverKt", style)


@pytest.mark.parametrize("number", range(len(KOTLIN)))
def test_the_manual_in_kotlin(java, chat, number):
    run(*java, f"manual{number}.Snippet{number}Kt")
    assert chat.next_turn().messages


def test_ruby_scenarios(ruby):
    play_scenarios(*ruby, DRIVERS / "driver.rb")


def test_the_manual_in_ruby(ruby, chat):
    for snippet in snippets("docs/sdk-uniffi.md", "ruby"):
        run(*ruby, "-e", snippet)
        assert chat.next_turn().messages


def test_swift_is_generated(bindings):
    assert "func injectAsync(message: Message)" in (bindings / "swift/Chatpipe.swift").read_text()
    assert (bindings / "swift/ChatpipeFFI.modulemap").exists()
