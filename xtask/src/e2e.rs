//! Runs the tests in `e2e/` against real VS Code, one file at a time.

use std::{fs, process::Command};

use anyhow::{Context, Result};

use crate::{
    shell::{Run, cargo, root, target_dir},
    tools, vscode,
};

/// Runs the test files directly in `e2e/`. Those in subfolders belong to the steps that build what
/// they need.
pub fn run_all() -> Result<()> {
    command(&[])
}

/// `cargo xtask e2e [--vscode VERSION] [--only PATTERN] [FILE...]`
pub fn command(args: &[String]) -> Result<()> {
    let mut test = node_test()?;
    let mut files = Vec::new();
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "--vscode" => {
                let version = args.next().context("--vscode takes a version of code-server")?;
                vscode::install(version)?;
                test.env("E2E_VSCODE", version);
            }
            "--only" => {
                let pattern = args.next().context("--only takes a pattern of test names")?;
                test.arg(format!("--test-name-pattern={pattern}"));
            }
            file => files.push(std::path::absolute(file)?),
        }
    }
    if files.is_empty() {
        for entry in fs::read_dir(root().join("e2e"))? {
            files.push(entry?.path());
        }
        files.retain(|file| file.to_string_lossy().ends_with(".test.mjs"));
        files.sort();
    }
    test.args(files).run()
}

/// Installs and builds what the harness needs, and returns a `node --test` that awaits its files.
pub fn node_test() -> Result<Command> {
    vscode::install_all()?;
    tools::npm_ci(root())?;
    cargo().args(["build", "--locked"]).run()?;
    let mut node = tools::node_command("node")?;
    node.args(["--test", "--test-concurrency=1", "--test-reporter=spec", "--test-force-exit"])
        .env("CHATPIPE_TOOLS", tools::dir()?)
        .env("CHATPIPE_BIN", target_dir().join("debug/chatpipe"));
    Ok(node)
}
