//! Checks Windows and macOS as far as Linux can, and the workflow that checks them for real.

use std::process::Command;

use anyhow::Result;

use crate::{
    cross::Platform,
    shell::{Run, command},
    tools, wine,
};

/// The crates whose tests use real pipes.
pub const UNDER_WINE: [&str; 3] = ["chatpipe-transport", "chatpipe", "chatpipe-cli"];

pub fn run() -> Result<()> {
    [workflow(), macos_clippy(), windows_clippy(), windows_tests()].into_iter().collect()
}

fn workflow() -> Result<()> {
    let actionlint = tools::conda("actionlint", &["actionlint=1.7.12"])?.join("bin/actionlint");
    command(actionlint).arg(".github/workflows/ci.yml").run()
}

fn macos_clippy() -> Result<()> {
    // Nothing is linked, so SQLite need not be compiled.
    lint(Platform::MacOs.cargo("clippy")?.env("LIBSQLITE3_SYS_USE_PKG_CONFIG", "1"))
}

fn windows_clippy() -> Result<()> {
    let mut clippy = Platform::Windows.cargo("clippy")?;
    lint(clippy.arg("--test=real_windows"))
}

fn lint(clippy: &mut Command) -> Result<()> {
    clippy.args(["--all-targets", "--keep-going", "--", "--deny=warnings"]).run()
}

fn windows_tests() -> Result<()> {
    let mut test = Platform::Windows.cargo("test")?;
    test.args(UNDER_WINE.map(|name| format!("--package={name}")));
    wine::run(test.args(["--tests", "--no-fail-fast"]))
}
