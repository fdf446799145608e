//! `cargo xtask`: sets up, checks and packages chatpipe. The three tables here list all it does.

mod bench;
mod cli_dist;
mod cross;
mod dependencies;
mod dist;
mod e2e;
mod examples;
mod extension;
mod generate;
mod lint;
mod other_user;
mod platforms;
mod sdk;
mod shell;
mod steps;
mod tools;
mod try_release;
mod vscode;
mod wine;

use std::{env, process::ExitCode};

use anyhow::{Result, bail};

use crate::{
    shell::{Run, cargo},
    steps::Step,
};

/// What `cargo xtask ci` runs, in this order. `cargo xtask NAME` runs one.
const CI: &[Step] = &[
    ("lint", "rustfmt, clippy and eslint", lint::run),
    ("dependencies", "licences, duplicates and unused crates", dependencies::run),
    ("schema", "the generated schemas and reference are fresh", generate::check),
    ("test", "cargo test", || cargo().args(["test", "--locked", "--no-fail-fast"]).run()),
    ("other-user", "the tests with a second Unix user, as root", other_user::run),
    ("platforms", "the tests under Wine, clippy for Windows and macOS, actionlint", platforms::run),
    ("python", "ruff, mypy and the tests of the installed wheel", sdk::test_python),
    ("ffi", "the C, .NET, PowerShell and UniFFI packages, installed", sdk::test_ffi),
    ("ffi-wine", "the C library's scenarios under Wine", sdk::c::test_under_wine),
    ("vscode", "install the VS Code versions that the tests use", vscode::install_all),
    ("e2e", "the tests on real VS Code", e2e::run_all),
    ("extension", "the extension's types, lint and tests, and its UI in VS Code", extension::check),
    ("sdk-e2e", "Python and PowerShell wake a real chat", sdk::test_on_vscode),
    ("examples", "the examples, on a console chat, real VS Code and sshd", examples::run),
];

/// What `cargo xtask dist` builds. Each part writes its files into [`dist::dir`].
const DIST: &[Step] = &[
    ("notices", "the licences of the crates in the binaries", dependencies::write_notices),
    ("cli", "the command line for each platform", cli_dist::run),
    ("python", "the sdist and a wheel for each platform", sdk::python::dist),
    ("c", "the C libraries and header for each platform", sdk::c::dist),
    ("dotnet", "the NuGet package and the PowerShell module", sdk::dotnet::dist),
    ("uniffi", "the Kotlin, Ruby and Swift bindings", sdk::uniffi::dist),
    ("vsix", "the VS Code extension for each platform", extension::dist),
];

/// A command's name, its usage, and the function that gets its arguments.
type Task = (&'static str, &'static str, fn(&[String]) -> Result<()>);

const TASKS: &[Task] = &[
    ("ci", "[STEP...]  run every check, or the named ones", |names| steps::run(CI, names)),
    ("dist", "[PART...]  build the release files into dist/", |names| dist::run(DIST, names)),
    ("try-release", "[TRIAL...]  install dist/ and the last commit as a user would", |names| {
        steps::run(try_release::TRIALS, names)
    }),
    ("bench", "[GROUP...]  measure chatpipe beside its baselines", bench::run),
    ("e2e", "[--vscode VERSION] [--only PATTERN] [FILE...]  test on real VS Code", e2e::command),
    ("generate", " write the JSON Schemas and the wire reference", generate::run),
    ("header", " write the C header", sdk::c::write_header),
];

fn main() -> ExitCode {
    match dispatch(&env::args().skip(1).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn dispatch(args: &[String]) -> Result<()> {
    let name = args.first().map_or("help", String::as_str);
    if let Some((.., task)) = TASKS.iter().find(|task| task.0 == name) {
        task(&args[1..])
    } else if CI.iter().any(|step| step.0 == name) {
        steps::run(CI, args)
    } else if matches!(name, "help" | "--help" | "-h") {
        print_help();
        Ok(())
    } else {
        bail!("there is no command `{name}`; `cargo xtask help` lists them")
    }
}

fn print_help() {
    println!("Commands:");
    for (name, usage, _) in TASKS {
        println!("  cargo xtask {name} {usage}");
    }
    for (heading, table) in [("Steps of `ci`", CI), ("Parts of `dist`", DIST)] {
        println!("\n{heading}:");
        for (name, about, _) in table {
            println!("  {name:<12} {about}");
        }
    }
}
