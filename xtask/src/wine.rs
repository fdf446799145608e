//! Runs Windows programs under Wine, in a prefix of their own.

use std::{ffi::OsStr, fs, path::Path, process::Command};

use anyhow::Result;

use crate::{
    shell::{Run, command},
    tools,
};

/// Rust's standard library imports `ProcessPrng`, which Debian's Wine 8 lacks.
const PROCESS_PRNG: &str = "\
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    return RtlGenRandom(data, (ULONG)size);
}";

/// Runs `program`, which is `wine` or starts it, and waits until Wine has shut down.
pub fn run(program: &mut Command) -> Result<()> {
    // Without the preloader, Linux now and then puts the heap where Windows has a fixed page, and
    // that process fails to start.
    tools::apt(&["wine", "wine64", "wine64-preloader", "gcc-mingw-w64-x86-64-win32"])?;
    let prefix = tools::cached("wine", PROCESS_PRNG, |prefix| {
        run_in(prefix, command("wine").args(["wineboot", "--init"]))?;
        let source = prefix.join("process_prng.c");
        fs::write(&source, PROCESS_PRNG)?;
        let library = prefix.join("drive_c/windows/system32/bcryptprimitives.dll");
        command("x86_64-w64-mingw32-gcc").arg("-shared").arg(source).arg("-o").arg(library).run()
    })?;
    run_in(&prefix, program)
}

fn run_in(prefix: &Path, program: &mut Command) -> Result<()> {
    let environment: [(_, &OsStr); 5] = [
        ("WINEPREFIX", prefix.as_ref()),
        ("WINEDEBUG", "-all".as_ref()),
        // No offer to download .NET or a browser engine, and no desktop menu entries.
        ("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe=".as_ref()),
        // Wine reads arguments and file names in the locale's encoding.
        ("LC_ALL", "C.UTF-8".as_ref()),
        ("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER", "wine".as_ref()),
    ];
    let outcome = program.envs(environment).run();
    command("wineserver").arg("--wait").envs(environment).run()?;
    outcome
}
