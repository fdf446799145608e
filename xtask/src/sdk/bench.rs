//! Builds the programs in `bench/sdk/` in release.

use std::{
    env, iter,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;

use super::{c, dotnet, fresh_dir, python, uniffi};
use crate::{
    cross::Platform,
    shell::{Run, cargo, command, root, target_dir},
};

/// Each language's program, Rust first. Given a count, a text file and perhaps an image, it sends
/// that many messages with them to the chat in its environment, and prints each call's nanoseconds.
pub fn programs() -> Result<Vec<(&'static str, Vec<String>)>> {
    let source = root().join("bench/sdk");
    let out = fresh_dir("bench")?;
    let built = c::build_here("release")?;

    let example = ["--package=chatpipe-ffi", "--example=per-call"];
    cargo().args(["build", "--locked", "--release"]).args(example).run()?;
    let rust = command(target_dir().join("release/examples/per-call"));

    let interpreter = release_python()?;
    let python = |script| {
        let mut python = command(&interpreter);
        python.arg(source.join(script));
        python
    };

    let packages = dotnet::build("dotnet-bench", &[(Platform::Linux, built.clone())])?;
    let mut powershell = command("pwsh");
    dotnet::provide(&mut powershell)?.env("PSModulePath", packages.modules);
    powershell.args(["-NoProfile", "-File"]).arg(source.join("PerCall.ps1"));

    uniffi::generate(&out)?;
    let mut ruby = command("ruby");
    uniffi::provide(&mut ruby)?.env("LD_LIBRARY_PATH", &built);
    ruby.args(["-rio/wait", "-I"]).arg(out.join("ruby")).arg(source.join("per_call.rb"));

    let mut gcc = command("cc");
    gcc.args(["-O2", "-Isdk-ffi/include"]).arg(source.join("per_call.c"));
    gcc.arg(built.join(c::shared_library(Platform::Linux)));
    gcc.arg(format!("-Wl,-rpath,{}", built.display())).arg("-o").arg(out.join("c")).run()?;

    let programs = [
        ("Rust", rust),
        ("Python", python("per_call.py")),
        ("C", command(out.join("c"))),
        ("C#", csharp(&source, &packages.feed, &out)?),
        ("Kotlin", kotlin(&source, &built, &out)?),
        ("Python asyncio", python("per_call_async.py")),
        ("Ruby", ruby),
        ("PowerShell", powershell),
    ];
    Ok(programs.iter().map(|(language, program)| (*language, words(program))).collect())
}

/// The command line, behind an `env` that sets its variables.
fn words(program: &Command) -> Vec<String> {
    let variables = program.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let variables =
        variables.map(|(name, value)| format!("{}={}", name.display(), value.display()));
    let line = iter::once(program.get_program()).chain(program.get_args());
    let line = line.map(|word| word.display().to_string());
    iter::once("env".to_owned()).chain(variables).chain(line).collect()
}

/// An interpreter with nothing installed but the release wheel.
pub fn release_python() -> Result<PathBuf> {
    Ok(python::install_into("python-release", &["pip"], "release")?.join("bin/python"))
}

fn csharp(source: &Path, feed: &Path, out: &Path) -> Result<Command> {
    let mut build = dotnet::dotnet()?;
    build.args(["build", "--configuration=Release"]).arg(source.join("PerCall.csproj"));
    build.arg("--source").arg(feed).arg("--artifacts-path").arg(out).run()?;
    let mut program = dotnet::dotnet()?;
    program.arg(out.join("bin/PerCall/release/PerCall.dll"));
    Ok(program)
}

fn kotlin(source: &Path, built: &Path, out: &Path) -> Result<Command> {
    let classes = out.join("classes");
    let class_path = env::join_paths(uniffi::jars()?.iter().chain([&classes]))?;
    let mut kotlinc = command("kotlinc");
    uniffi::provide(&mut kotlinc)?.args(["-nowarn", "-cp"]).arg(&class_path);
    kotlinc.arg(out.join("kotlin")).arg(source.join("PerCall.kt")).arg("-d").arg(&classes).run()?;
    let mut java = command("java");
    uniffi::provide(&mut java)?.arg(format!("-Djna.library.path={}", built.display()));
    java.arg("-cp").arg(class_path).arg("PerCallKt");
    Ok(java)
}
