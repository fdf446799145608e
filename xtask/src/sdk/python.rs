//! The Python wheel and sdist, and the checks on all Python in the repository.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

use anyhow::{Context, Result};

use super::{checkout_id, fresh_dir};
use crate::{
    cross::Platform,
    dist,
    shell::{Run, command, root},
    tools,
};

const BUILD_TOOLS: &[&str] = &["maturin==1.17.3", "ruff==0.17.8"];
const TEST_TOOLS: &[&str] = &["jsonschema==4.26.0", "mypy==2.5.0", "pytest==9.2.0"];

/// The prefix of an environment with pytest and the development wheel.
pub fn installed() -> Result<PathBuf> {
    static DONE: OnceLock<PathBuf> = OnceLock::new();
    if let Some(prefix) = DONE.get() {
        return Ok(prefix.clone());
    }
    let prefix = install_into("python", TEST_TOOLS, "dev")?;
    Ok(DONE.get_or_init(|| prefix).clone())
}

/// The prefix of the environment `name`, with `pins` and a wheel built with the cargo `profile`.
pub fn install_into(name: &str, pins: &[&str], profile: &str) -> Result<PathBuf> {
    let prefix = tools::python_env(&format!("{name}-{}", checkout_id()), pins)?;
    let python = prefix.join("bin/python");
    let wheels = fresh_dir("wheels")?;
    let mut build = maturin("build", &wheels)?;
    build.args(["--locked", "--profile", profile, "--interpreter"]).arg(&python).run()?;
    let wheel = fs::read_dir(&wheels)?.next().context("maturin wrote no wheel")??.path();
    let install = ["-m", "pip", "install", "--quiet", "--force-reinstall", "--no-deps"];
    command(python).args(install).arg(wheel).run()?;
    Ok(prefix)
}

/// Runs ruff on the whole repository.
pub fn lint() -> Result<()> {
    let ruff = tool("ruff")?;
    let check = command(&ruff).arg("check").run();
    command(&ruff).args(["format", "--check"]).run().and(check)
}

/// Checks the source's types, and the stubs against the installed wheel.
pub fn check_types() -> Result<()> {
    let bin = installed()?.join("bin");
    command(bin.join("mypy")).current_dir(root().join("sdk-python")).run()?;
    command(bin.join("stubtest")).arg("chatpipe._native").current_dir(fresh_dir("stubtest")?).run()
}

/// Writes the sdist, and a wheel for each platform.
pub fn dist() -> Result<()> {
    let out = dist::dir()?;
    maturin("sdist", &out)?.run()?;
    for platform in Platform::ALL {
        let toolchain = platform.cargo_build()?;
        let mut build = maturin("build", &out)?;
        for (name, value) in toolchain.get_envs() {
            match value {
                Some(value) => build.env(name, value),
                None => build.env_remove(name),
            };
        }
        build.args(["--locked", "--release", "--target", platform.triple()]);
        match platform {
            Platform::Linux => build.args(["--zig", "--compatibility=manylinux2014"]),
            Platform::Windows => build.arg("-Zbuild-std"),
            Platform::MacOs => build.arg("--zig"),
        };
        build.run()?;
    }
    Ok(())
}

fn maturin(subcommand: &str, out: &Path) -> Result<Command> {
    let mut maturin = command(tool("maturin")?);
    maturin.args([subcommand, "--out"]).arg(out).current_dir(root().join("sdk-python"));
    Ok(maturin)
}

fn tool(name: &str) -> Result<PathBuf> {
    Ok(tools::python_env("python-build", BUILD_TOOLS)?.join("bin").join(name))
}
