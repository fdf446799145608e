//! Installs code-server, which is VS Code's own workbench, Copilot Chat and agent host, and a
//! browser to show it in.

use std::{fs, path::Path};

use anyhow::Result;

use crate::{
    shell::{Run, command},
    tools,
};

/// The versions that the tests drive. `e2e/harness/programs.mjs` names them too.
const VERSIONS: [&str; 2] = ["4.139.1", "4.151.0"];

/// code-server 4.151.0 ships no lock files, so a date pins the dependencies of [`VERSIONS`].
const PINNED_ON: &str = "--before=2027-01-02T16:00:00Z";

/// A version from before chats took machine-signed messages.
const TOO_OLD: &str = "4.114.0";

/// The native modules that a chat needs. The others stay unbuilt.
const NATIVE_MODULES: [&str; 4] =
    ["@vscode/spdlog", "@vscode/native-watchdog", "@vscode/sqlite3", "node-pty"];

/// Dependencies of VS Code that the public registry may lack, each with its stand-in, if any.
const STAND_INS: [(&str, Option<&str>); 3] = [
    ("@vscode/diff", None),
    ("@vscode/proxy-agent", Some("^0.45.0")),
    ("@microsoft/copilot-sdk", Some("npm:@github/copilot-sdk@1.0.34")),
];

/// Installs the browser and every version that the tests use.
pub fn install_all() -> Result<()> {
    tools::apt(&["chromium", "g++", "make", "python3"])?;
    VERSIONS.into_iter().try_for_each(install)?;
    tools::conda(&format!("code-server-{TOO_OLD}"), &[&format!("code-server={TOO_OLD}")]).map(drop)
}

/// Installs one version from npm into the tool folder `code-server-VERSION`.
pub fn install(version: &str) -> Result<()> {
    let recipe = format!("{NATIVE_MODULES:?} {STAND_INS:?}");
    let make = |folder: &Path| {
        fs::create_dir(folder)?;
        let package = format!("code-server@{version}");
        let archive = npm(folder)?.args(["pack", "--silent", &package]).read()?;
        command("tar").args(["xzf", &archive, "--strip-components=1"]).current_dir(folder).run()?;
        fs::remove_file(folder.join(archive))?;

        let vscode = folder.join("lib/vscode");
        replace_unpublished(&vscode)?;
        for package in [folder, &vscode, &vscode.join("extensions")] {
            let flags =
                ["--omit=dev", "--ignore-scripts", "--legacy-peer-deps", "--loglevel=error"];
            let pin = VERSIONS.contains(&version).then_some(PINNED_ON);
            npm(package)?.arg("install").args(flags).args(pin).run()?;
        }
        NATIVE_MODULES.into_iter().try_for_each(|module| build_native(&vscode, module))
    };
    tools::cached(&format!("code-server-{version}"), &recipe, make).map(drop)
}

fn npm(package: &Path) -> Result<std::process::Command> {
    let mut npm = tools::node_command("npm")?;
    npm.current_dir(package);
    Ok(npm)
}

/// A field of the `package.json` in `package`, or nothing if it has no such field.
fn manifest_field(package: &Path, field: &str) -> Result<String> {
    let script = format!("require('./package.json'){field} ?? ''");
    tools::node_command("node")?.args(["--print", &script]).current_dir(package).read()
}

fn replace_unpublished(vscode: &Path) -> Result<()> {
    for (name, stand_in) in STAND_INS {
        let wanted = manifest_field(vscode, &format!(".dependencies['{name}']"))?;
        let published = || {
            let spec = format!("{name}@{wanted}");
            let found = npm(vscode)?.args(["view", "--silent", &spec, "version"]).read();
            anyhow::Ok(found.is_ok_and(|version| !version.is_empty()))
        };
        if wanted.is_empty() || published()? {
            continue;
        }
        let edit = match stand_in {
            Some(spec) => ["set".to_owned(), format!("dependencies.{name}={spec}")],
            None => ["delete".to_owned(), format!("dependencies.{name}")],
        };
        npm(vscode)?.arg("pkg").args(edit).run()?;
    }
    Ok(())
}

/// Builds a native module, or copies the build that another VS Code with that version of it made.
fn build_native(vscode: &Path, module: &str) -> Result<()> {
    let source = vscode.join("node_modules").join(module);
    let version = manifest_field(&source, ".version")?;
    let node = tools::node()?;
    let name = format!("native-{}-{version}", module.trim_start_matches("@vscode/"));
    let node_version = tools::node_command("node")?.arg("--version").read()?;
    let built = tools::cached(&name, &node_version, |folder| {
        npm(vscode)?
            .args(["rebuild", module])
            .env("npm_config_nodedir", &node)
            .env("CPATH", node.join("include"))
            // The tests never wait on these modules, and optimising them takes most of the time.
            .envs([("CFLAGS", "-O0"), ("CXXFLAGS", "-O0"), ("JOBS", "max")])
            .run()?;
        // A module that ships its binaries builds nothing.
        fs::create_dir_all(source.join("build"))?;
        Ok(fs::rename(source.join("build"), folder)?)
    })?;
    command("cp").arg("-aT").arg(built).arg(source.join("build")).run()
}
