//! Builds the SDK packages, installs them outside the checkout, and tests them there.

pub mod bench;
pub mod c;
pub mod dotnet;
pub mod python;
pub mod uniffi;

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use crate::{
    cli_dist::LICENSES,
    e2e,
    shell::{Run, cargo, command, root, target_dir},
    tools,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The `python` step.
pub fn test_python() -> Result<()> {
    let lint = python::lint();
    let tests = ["sdk-python/tests", "sdk-tests/test_python.py"];
    python::check_types().and(pytest()?.args(tests).run()).and(lint)
}

/// The `ffi` step.
pub fn test_ffi() -> Result<()> {
    let fresh = c::check_header();
    let unit = cargo().args(["test", "--locked", "--package=chatpipe-ffi"]).run();
    tools::apt(&["g++", "pkgconf"])?;
    let mut pytest = pytest()?;
    pytest.args(["sdk-tests", "--ignore=sdk-tests/test_python.py"]);
    dotnet::provide(&mut pytest)?;
    uniffi::provide(&mut pytest)?;
    pytest.path_first(&tools::node()?.join("bin"));
    pytest.env("SDK_C", c::installed()?).env("SDK_UNIFFI", uniffi::installed()?);
    let packages = dotnet::installed()?;
    pytest.env("SDK_NUGET", packages.feed).env("PSModulePath", packages.modules);
    pytest.run().and(fresh).and(unit)
}

/// The `sdk-e2e` step.
pub fn test_on_vscode() -> Result<()> {
    let mut test = e2e::node_test()?;
    dotnet::provide(&mut test)?;
    test.env("SDK_PYTHON", python::installed()?.join("bin/python"));
    test.env("PSModulePath", dotnet::installed()?.modules);
    test.arg("e2e/sdk/wake.test.mjs").run()
}

fn pytest() -> Result<Command> {
    cargo().args(["build", "--locked"]).run()?;
    let mut pytest = command(python::installed()?.join("bin/python"));
    pytest.args(["-m", "pytest", "--quiet", "--durations=5"]);
    pytest.env("SDK_SCENARIOS", target_dir().join("debug/chatpipe-scenarios"));
    Ok(pytest)
}

/// Tells this checkout's installed packages from another's.
fn checkout_id() -> String {
    let mut hasher = DefaultHasher::new();
    root().hash(&mut hasher);
    format!("{:08x}", hasher.finish() as u32)
}

/// An empty folder outside the checkout.
pub fn fresh_dir(name: &str) -> Result<PathBuf> {
    let dir = tools::dir()?.join(format!("sdk-{}", checkout_id())).join(name);
    if dir.exists() {
        fs::remove_dir_all(&dir)?;
    }
    fs::create_dir_all(&dir)?;
    Ok(dir)
}

/// Copies a file, given absolutely or from the repository's root, into `dir`.
fn copy_into(file: impl AsRef<Path>, dir: &Path) -> Result<()> {
    let file = root().join(file);
    fs::create_dir_all(dir)?;
    fs::copy(&file, dir.join(file.file_name().unwrap_or_default()))
        .with_context(|| format!("cannot copy {}", file.display()))?;
    Ok(())
}

/// Writes a template from the repository to `destination`, with `@VERSION@` and `values` filled in.
fn fill_in(template: &str, values: &[(&str, &str)], destination: &Path) -> Result<()> {
    let text = fs::read_to_string(root().join(template))?.replace("@VERSION@", VERSION);
    let text = values.iter().fold(text, |text, (name, value)| text.replace(name, value));
    Ok(fs::write(destination, text)?)
}

/// Adds the licences to `dir` and packs it as `dist/<stem>.zip`.
fn zip_to_dist(dir: &Path, stem: &str) -> Result<()> {
    tools::apt(&["zip"])?;
    LICENSES.iter().try_for_each(|license| copy_into(license, dir))?;
    let archive = crate::dist::dir()?.join(format!("{stem}.zip"));
    // `zip` would add to an older archive.
    let _ = fs::remove_file(&archive);
    let (parent, name) = dir.parent().zip(dir.file_name()).context("the folder has no name")?;
    command("zip").arg("-qrX").arg(archive).arg(name).current_dir(parent).run()
}
