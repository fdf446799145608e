//! Starts other programs from the repository's root and turns their failures into errors.

use std::{
    env,
    ffi::OsStr,
    iter,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

/// The repository's root.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the repository")
}

/// Where cargo builds.
pub fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// A command that runs in the repository's root with no stdin.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root()).stdin(Stdio::null());
    // `cargo run` describes xtask in these. Build scripts that watch them would run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
    command
}

/// The cargo that started xtask.
pub fn cargo() -> Command {
    command(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// Where `program` is on `PATH`.
pub fn which(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(program)).find(|path| path.is_file())
}

/// Whether xtask runs as root, and so needs no `sudo`.
pub fn is_root() -> Result<bool> {
    Ok(command("id").arg("-u").read()? == "0")
}

/// Ways to finish a [`Command`].
pub trait Run {
    /// Shows the command, runs it, and fails unless it succeeds.
    fn run(&mut self) -> Result<()>;

    /// Runs the command and returns its trimmed stdout.
    fn read(&mut self) -> Result<String>;

    /// Puts `dir` first on the command's `PATH`.
    fn path_first(&mut self, dir: &Path) -> &mut Self;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let line = describe(self);
        eprintln!("$ {line}");
        let status = self.status().with_context(|| format!("cannot start `{line}`"))?;
        ensure!(status.success(), "`{line}` ended with {status}");
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let line = describe(self);
        let output = self.stderr(Stdio::inherit()).output();
        let output = output.with_context(|| format!("cannot start `{line}`"))?;
        ensure!(output.status.success(), "`{line}` ended with {}", output.status);
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    fn path_first(&mut self, dir: &Path) -> &mut Self {
        let own = self.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, value)| value);
        let old = own.map(OsStr::to_owned).or_else(|| env::var_os("PATH")).unwrap_or_default();
        let dirs = iter::once(dir.to_owned()).chain(env::split_paths(&old));
        self.env("PATH", env::join_paths(dirs).expect("no tool folder holds a PATH separator"))
    }
}

fn describe(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    let words = iter::once(program).chain(command.get_args());
    words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ")
}
