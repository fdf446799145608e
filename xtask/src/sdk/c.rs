//! The C libraries, their header and their pkg-config file.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};

use super::{VERSION, copy_into, fill_in, fresh_dir, zip_to_dist};
use crate::{
    cross::Platform,
    platforms::UNDER_WINE,
    shell::{Run, cargo, command, root, target_dir},
    wine,
};

const HEADER: &str = "sdk-ffi/include/chatpipe.h";

/// A prefix with `include/`, `lib/` and `lib/pkgconfig/`, from a development build.
pub fn installed() -> Result<PathBuf> {
    let prefix = fresh_dir("c")?;
    lay_out(Platform::Linux, &build_here("dev")?, &prefix)?;
    Ok(prefix)
}

/// Builds the libraries for this machine with the cargo `profile`, and returns their folder.
pub fn build_here(profile: &str) -> Result<PathBuf> {
    cargo().args(["build", "--locked", "--package=chatpipe-ffi", "--profile", profile]).run()?;
    Ok(target_dir().join(if profile == "dev" { "debug" } else { profile }))
}

/// Builds the release libraries for `platform`, and returns their folder.
pub fn build_release(platform: Platform) -> Result<PathBuf> {
    platform.cargo_build()?.args(["--release", "--package=chatpipe-ffi"]).run()?;
    Ok(platform.output_dir("release"))
}

/// The shared library's file name.
pub fn shared_library(platform: Platform) -> &'static str {
    match platform {
        Platform::Linux => "libchatpipe_ffi.so",
        Platform::Windows => "chatpipe_ffi.dll",
        Platform::MacOs => "libchatpipe_ffi.dylib",
    }
}

/// Installs the libraries in `built` under `prefix`.
pub fn lay_out(platform: Platform, built: &Path, prefix: &Path) -> Result<()> {
    let lib = prefix.join("lib");
    copy_into(HEADER, &prefix.join("include"))?;
    copy_into(built.join("libchatpipe_ffi.a"), &lib)?;
    copy_into(built.join(shared_library(platform)), &lib)?;
    // What `rustc --print native-static-libs` asks for, less what a C compiler always links.
    let system_libraries = match platform {
        Platform::Linux => "-lutil -lrt -lpthread -lm -ldl",
        Platform::Windows => {
            copy_into(built.join("libchatpipe_ffi.dll.a"), &lib)?;
            "-lntdll -luserenv -lws2_32 -ldbghelp"
        }
        Platform::MacOs => "-liconv",
    };
    fs::create_dir_all(lib.join("pkgconfig"))?;
    let values = [("@SYSTEM_LIBRARIES@", system_libraries)];
    fill_in("sdk-ffi/chatpipe.pc.in", &values, &lib.join("pkgconfig/chatpipe.pc"))
}

/// Writes one archive for each platform.
pub fn dist() -> Result<()> {
    for platform in Platform::ALL {
        let stem = format!("chatpipe-c-{VERSION}-{}", platform.name());
        let prefix = fresh_dir(&stem)?;
        lay_out(platform, &build_release(platform)?, &prefix)?;
        zip_to_dist(&prefix, &stem)?;
    }
    Ok(())
}

/// Runs the shared scenarios with the broker, the DLL and the C driver as Windows programs.
pub fn test_under_wine() -> Result<()> {
    let mut build = Platform::Windows.cargo_build()?;
    // With these packages and one test chosen, dependencies are built as `platforms` built them.
    let packages = UNDER_WINE.iter().chain(&["chatpipe-ffi", "chatpipe-sdk-tests"]);
    build.args(packages.map(|name| format!("--package={name}"))).arg("--no-default-features");
    build.args(["--lib", "--bin=chatpipe-scenarios", "--test=vectors"]).run()?;
    let built = Platform::Windows.output_dir("debug");
    let prefix = fresh_dir("c-windows")?;
    lay_out(Platform::Windows, &built, &prefix)?;
    let lib = prefix.join("lib");
    let mut gcc = command("x86_64-w64-mingw32-gcc");
    gcc.args(["-Wall", "-Wextra", "-Werror", "sdk-tests/drivers/driver.c"]);
    gcc.arg("-I").arg(prefix.join("include")).arg("-L").arg(&lib);
    gcc.args(["-lchatpipe_ffi", "-l:libwinpthread.a", "-o"]).arg(lib.join("driver.exe")).run()?;
    for style in ["blocking", "async"] {
        let mut scenarios = command("wine");
        scenarios.arg(built.join("chatpipe-scenarios.exe")).args([r".\driver.exe", style]);
        wine::run(scenarios.current_dir(&lib))?;
    }
    Ok(())
}

/// `cargo xtask header`
pub fn write_header(_: &[String]) -> Result<()> {
    Ok(fs::write(root().join(HEADER), header()?)?)
}

/// Fails if the committed header is stale.
pub fn check_header() -> Result<()> {
    let is_fresh = fs::read_to_string(root().join(HEADER))? == header()?;
    ensure!(is_fresh, "{HEADER} is stale; run `cargo xtask header`");
    Ok(())
}

fn header() -> Result<String> {
    Ok(generator().args(["header", "sdk-ffi"]).read()? + "\n")
}

/// The generator of the header and the UniFFI bindings, awaiting its arguments.
pub fn generator() -> Command {
    let mut run = cargo();
    run.args(["run", "--quiet", "--locked", "--package=chatpipe-ffi-generator", "--"]);
    run
}
