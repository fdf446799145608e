//! Installs the programs that the checks need, once, outside the repository.
//!
//! Each lives in its own folder under [`dir`], beside a stamp that says what it was made from and a
//! lock that makes a second xtask wait for the first.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result};

use crate::shell::{Run, command, is_root, which};

const NODE: &str = "nodejs=24.16.0";
const RATTLER: &str = "py-rattler==0.30.0";

/// Does what `micromamba create` does, for machines without micromamba.
const RATTLER_CREATE: &str = "\
import asyncio, sys, rattler
async def create(prefix, specs):
    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(['conda-forge'], specs, virtual_packages=system)
    await rattler.install(records, prefix, show_progress=False)
asyncio.run(create(sys.argv[1], sys.argv[2:]))";

/// The folder that holds every tool: `$CHATPIPE_TOOLS`, or `~/.cache/chatpipe-tools`.
pub fn dir() -> Result<PathBuf> {
    let dir = match env::var_os("CHATPIPE_TOOLS") {
        Some(dir) => std::path::absolute(dir)?,
        None => {
            env::home_dir().context("set HOME or CHATPIPE_TOOLS")?.join(".cache/chatpipe-tools")
        }
    };
    fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
    Ok(dir)
}

/// The tool folder `name`. Unless it was already made from `recipe`, it is removed and `make` must
/// create it.
pub fn cached(name: &str, recipe: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let _lock = lock(name)?;
    let folder = dir()?.join(name);
    let stamp = dir()?.join(format!("{name}.stamp"));
    if !folder.is_dir() || fs::read_to_string(&stamp).ok().as_deref() != Some(recipe) {
        fs::write(&stamp, "unfinished")?;
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        make(&folder).with_context(|| format!("cannot install {name}"))?;
        fs::write(&stamp, recipe)?;
    }
    Ok(folder)
}

/// Installs those of the Debian `packages` that are missing.
pub fn apt(packages: &[&str]) -> Result<()> {
    let installed = |package: &str| {
        let mut query = command("dpkg-query");
        query.args(["--show", "--showformat=${db:Status-Status}", package]).stderr(Stdio::null());
        query.output().is_ok_and(|output| output.stdout.starts_with(b"installed"))
    };
    let missing: Vec<&str> = packages.iter().copied().filter(|name| !installed(name)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    which("apt-get").with_context(|| format!("this step needs Debian's {}", missing.join(", ")))?;
    let _lock = lock("apt")?;
    apt_get()?.arg("update").run()?;
    apt_get()?.args(["install", "--yes", "--no-install-recommends"]).args(missing).run()
}

fn apt_get() -> Result<Command> {
    let mut apt = command(if is_root()? { "env" } else { "sudo" });
    apt.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-o", "DPkg::Lock::Timeout=600"]);
    Ok(apt)
}

/// The prefix of a conda-forge environment with `specs`, such as `nodejs=24.16.0`.
pub fn conda(name: &str, specs: &[&str]) -> Result<PathBuf> {
    cached(name, &specs.join(" "), |prefix| match which("micromamba") {
        Some(micromamba) => command(micromamba)
            .args(["create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge"])
            .arg("--prefix")
            .arg(prefix)
            .args(specs)
            .run(),
        None => command(python_env("rattler", &[RATTLER])?.join("bin/python"))
            .args(["-c", RATTLER_CREATE])
            .arg(prefix)
            .args(specs)
            .run(),
    })
}

/// Makes sure that `python3` is there, and can make virtual environments.
pub fn python() -> Result<()> {
    match command("python3").args(["-c", "import ensurepip"]).read() {
        Ok(_) => Ok(()),
        Err(_) => apt(&["python3", "python3-venv"]),
    }
}

/// The prefix of a Python virtual environment with `pins`, such as `ruff==0.14.0`.
pub fn python_env(name: &str, pins: &[&str]) -> Result<PathBuf> {
    cached(name, &pins.join(" "), |prefix| {
        python()?;
        command("python3").args(["-m", "venv"]).arg(prefix).run()?;
        command(prefix.join("bin/python"))
            .args(["-m", "pip", "install", "--quiet"])
            .args(pins)
            .run()
    })
}

/// The prefix of Node 24, with its headers.
pub fn node() -> Result<PathBuf> {
    conda("node", &[NODE])
}

/// A command for `node`, `npm` or `npx`, with that Node first on its `PATH`.
pub fn node_command(program: &str) -> Result<Command> {
    let bin = node()?.join("bin");
    let mut command = command(bin.join(program));
    command.path_first(&bin);
    for chatter in ["audit", "fund", "update_notifier"] {
        command.env(format!("npm_config_{chatter}"), "false");
    }
    Ok(command)
}

/// Makes `node_modules` in `package`, an absolute path, match its lock file.
pub fn npm_ci(package: &Path) -> Result<()> {
    let mut npm = node_command("npm")?;
    let lock_file = package.join("package-lock.json");
    let wanted = fs::read(&lock_file).with_context(|| format!("no {}", lock_file.display()))?;
    let stamp = package.join("node_modules/.xtask-stamp");
    let _lock = lock("npm-ci")?;
    if fs::read(&stamp).ok().as_ref() != Some(&wanted) {
        npm.args(["ci", "--ignore-scripts"]).current_dir(package).run()?;
        fs::write(stamp, wanted)?;
    }
    Ok(())
}

/// Waits until no other xtask works on `name`. The lock lasts as long as the file.
fn lock(name: &str) -> Result<File> {
    let file = File::create(dir()?.join(format!("{name}.lock")))?;
    if file.try_lock().is_err() {
        eprintln!("waiting for another xtask that is installing {name}");
        file.lock()?;
    }
    Ok(file)
}
