//! Installs chatpipe outside the checkout in each way that a user can, and runs the main job.
//!
//! The packages come from `dist/`, the rest from the last commit through a local git URL. Each SDK
//! runs the first example of its page in the manual.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use crate::{
    dist, sdk,
    shell::{Run, cargo, command, root, target_dir},
    steps::Step,
    tools,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const MESSAGE: &str = "The nightly build failed.";

/// What `cargo xtask try-release` tries.
pub const TRIALS: &[Step] = &[
    ("archive", "the checksums and the command line's archive", archive),
    ("vsix", "the binary inside the extension", vsix),
    ("wheel", "pip install of the wheel", wheel),
    ("c", "the C archive through pkg-config", c),
    ("nuget", "the NuGet package", nuget),
    ("powershell", "the PowerShell module", powershell),
    ("crates", "cargo package", crates),
    ("cargo-git", "cargo install --git", cargo_git),
    ("crate-git", "a crate that depends on the SDK by git", crate_git),
    ("pip-git", "pip install git+", pip_git),
    ("sdist", "pip install of the sdist", sdist),
];

fn archive() -> Result<()> {
    command("sha256sum")
        .args(["--check", "--quiet", "SHA256SUMS"])
        .current_dir(dist::dir()?)
        .run()?;
    let dir = scratch("archive")?;
    wakes(&dir, command(unpack_cli(&dir)?).args(["send", MESSAGE]))
}

fn vsix() -> Result<()> {
    let dir = unzip("vsix", &format!("chatpipe-{VERSION}-linux-x64.vsix"))?;
    wakes(&dir, command(dir.join("extension/bin/chatpipe")).args(["send", MESSAGE]))
}

fn wheel() -> Result<()> {
    let dist = dist::dir()?.display().to_string();
    pip("wheel", &["--no-index", "--only-binary=:all:", "--find-links", &dist, "chatpipe"])
}

fn sdist() -> Result<()> {
    pip("sdist", &[&dist::dir()?.join(format!("chatpipe-{VERSION}.tar.gz")).display().to_string()])
}

fn pip_git() -> Result<()> {
    pip("pip-git", &[&format!("git+{}#subdirectory=sdk-python", git_url())])
}

fn pip(name: &str, what: &[&str]) -> Result<()> {
    let dir = scratch(name)?;
    command("python3").args(["-m", "venv"]).arg(&dir).run()?;
    let mut pip = command(dir.join("bin/pip"));
    outside(&mut pip, &dir).args(["install", "--quiet", "--no-cache-dir"]).args(what).run()?;
    wakes(&dir, command(dir.join("bin/python")).arg("-c").arg(example("sdk-python", "python")?))
}

fn c() -> Result<()> {
    let stem = format!("chatpipe-c-{VERSION}-linux-x64");
    let dir = unzip("c", &format!("{stem}.zip"))?;
    fs::write(dir.join("notify.c"), example("sdk-c", "c")?)?;
    tools::apt(&["pkgconf"])?;
    command("sh").arg("-ec").arg(example("sdk-c", "sh")?).current_dir(&dir).run()?;
    wakes(&dir, &mut command(dir.join("a.out")))
}

fn nuget() -> Result<()> {
    let (dir, feed) = (scratch("nuget")?, dist::dir()?);
    let dotnet = |args: &[&str]| {
        sdk::dotnet::dotnet()?.args(args).env("RestoreSources", &feed).current_dir(&dir).run()
    };
    dotnet(&["new", "console", "--no-restore"])?;
    dotnet(&["add", "package", "Chatpipe", "--version", VERSION, "--no-restore"])?;
    fs::write(dir.join("Program.cs"), example("sdk-dotnet", "csharp")?)?;
    dotnet(&["build", "--output", "out", "-p:UseAppHost=false"])?;
    wakes(&dir, sdk::dotnet::dotnet()?.arg("out/nuget.dll"))
}

fn powershell() -> Result<()> {
    let dir = unzip("powershell", &format!("chatpipe-powershell-{VERSION}.zip"))?;
    let mut pwsh = command("pwsh");
    sdk::dotnet::provide(&mut pwsh)?.env("PSModulePath", &dir);
    wakes(
        &dir,
        pwsh.args(["-NoProfile", "-Command", &format!("'{MESSAGE}' | Send-ChatNotification")]),
    )
}

fn crates() -> Result<()> {
    let crates = ["", "-schema", "-transport", "-broker", "-testing", "-cli"];
    cargo()
        .args(["package", "--locked"])
        .args(crates.map(|it| format!("--package=chatpipe{it}")))
        .run()
}

fn cargo_git() -> Result<()> {
    let dir = scratch("cargo-git")?;
    let install = ["install", "--locked", "--root", ".", "--git", &git_url(), "chatpipe-cli"];
    outside(&mut cargo(), &dir).args(install).run()?;
    wakes(&dir, command(dir.join("bin/chatpipe")).args(["send", MESSAGE]))
}

fn crate_git() -> Result<()> {
    let dir = scratch("crate-git")?;
    outside(&mut cargo(), &dir).args(["init", "--vcs=none"]).run()?;
    outside(&mut cargo(), &dir).args(["add", "chatpipe", "--git", &git_url()]).run()?;
    fs::write(dir.join("src/main.rs"), example("sdk-rust", "rust,no_run")?)?;
    wakes(&dir, outside(&mut cargo(), &dir).args(["run", "--quiet", "--release"]))
}

/// Runs `sender` in `dir` under the released `chatpipe open`, and checks that its message arrives.
fn wakes(dir: &Path, sender: &mut Command) -> Result<()> {
    let mut open = command(unpack_cli(dir)?);
    open.envs(sender.get_envs().filter_map(|(name, value)| Some((name, value?))));
    open.args(["open", "--console", "--state-dir", "state", "--"]);
    let turn = open.arg(sender.get_program()).args(sender.get_args()).current_dir(dir).read()?;
    ensure!(turn.contains(&format!(" notification: {MESSAGE}]")), "the chat got: {turn}");
    Ok(())
}

fn unpack_cli(dir: &Path) -> Result<PathBuf> {
    let archive = dist::dir()?.join(format!("chatpipe-{VERSION}-linux-x64.tar.gz"));
    ensure!(archive.exists(), "run `cargo xtask dist` first");
    fs::create_dir_all(dir.join("cli"))?;
    command("tar").arg("-xzf").arg(archive).current_dir(dir.join("cli")).run()?;
    Ok(dir.join("cli/chatpipe"))
}

fn unzip(name: &str, archive: &str) -> Result<PathBuf> {
    tools::apt(&["unzip"])?;
    let dir = scratch(name)?;
    command("unzip").arg("-q").arg(dist::dir()?.join(archive)).current_dir(&dir).run()?;
    Ok(dir)
}

/// The first block in `language` on a page of the manual.
fn example(page: &str, language: &str) -> Result<String> {
    let text = fs::read_to_string(root().join(format!("docs/{page}.md")))?;
    let block =
        text.split(&format!("```{language}\n")).nth(1).and_then(|it| it.split("```").next());
    Ok(block.with_context(|| format!("docs/{page}.md has no {language} block"))?.to_owned())
}

/// Has a build run in `dir`. The trials share compiled dependencies.
fn outside<'a>(build: &'a mut Command, dir: &Path) -> &'a mut Command {
    build.current_dir(dir).env("CARGO_TARGET_DIR", target_dir().join("try-release"))
}

fn scratch(name: &str) -> Result<PathBuf> {
    sdk::fresh_dir(&format!("try-release/{name}"))
}

fn git_url() -> String {
    format!("file://{}", root().display())
}
