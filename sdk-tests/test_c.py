"""The installed C library, found through pkg-config, under AddressSanitizer."""

import os
from pathlib import Path

import pytest
from conftest import DRIVERS, ROOT, play_scenarios, run, snippets, texts

MANUAL = snippets("docs/sdk-c.md", "c")
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def pkg_config(*options):
    found_in = {"PKG_CONFIG_PATH": f"{os.environ['SDK_C']}/lib/pkgconfig"}
    return run("pkg-config", *options, "chatpipe", env=os.environ | found_in).stdout.split()


def build(source, folder, static=False):
    libraries = [*pkg_config("--libs"), f"-Wl,-rpath,{os.environ['SDK_C']}/lib"]
    if static:
        flags = pkg_config("--libs", "--static")
        libraries = [flag.replace("-lchatpipe_ffi", "-l:libchatpipe_ffi.a") for flag in flags]
    program = folder / Path(source).stem
    checks = ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", *STRICT]
    run("cc", *checks, *pkg_config("--cflags"), source, *libraries, "-pthread", "-o", program)
    return program


@pytest.mark.parametrize(("style", "static"), [("blocking", False), ("async", True)])
def test_scenarios(tmp_path, style, static):
    play_scenarios(build(DRIVERS / "driver.c", tmp_path, static), style)


def test_misuse_and_cancellation(chat, tmp_path):
    chat.set_state("busy")
    run(build(ROOT / "sdk-tests/programs/misuse.c", tmp_path))
    chat.set_state("idle")
    assert set(texts(chat)) <= {"waits", "waits too"}


@pytest.mark.parametrize("number", range(len(MANUAL)))
def test_the_manual(chat, tmp_path, number):
    source = tmp_path / "snippet.c"
    source.write_text(MANUAL[number], encoding="utf-8")
    run(build(source, tmp_path))
    assert chat.next_turn().messages


@pytest.mark.parametrize("language", [["-xc", "-std=c99"], ["-xc++", "-std=c++11"]])
def test_the_header_stands_alone(language):
    flags = [*language, *STRICT, *pkg_config("--cflags")]
    run("cc", *flags, "-fsyntax-only", "-", input=b"#include <chatpipe.h>\n")
