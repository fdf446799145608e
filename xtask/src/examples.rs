//! Builds everything in `examples/` against the installed SDK packages, and runs it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;

use crate::{
    e2e,
    sdk::{c, dotnet, python},
    shell::{Run, cargo, command, root, target_dir},
    tools,
};

const PYTHON_PACKAGES: &[&str] = &["mcp==2.4.1", "mypy==2.5.0"];
const PYTHON_EXAMPLES: [&str; 3] =
    ["mcp_server.py", "github_actions_watcher.py", "webhook_relay.py"];

/// Debian's package would also start a server for the whole machine.
const OPENSSH: &str = "openssh=10.5p1";

/// The `examples` step.
pub fn run() -> Result<()> {
    let out = target_dir().join("examples");
    fs::create_dir_all(&out)?;
    tools::apt(&["libnss-wrapper", "pkgconf"])?;
    tools::npm_ci(&root().join("examples/channel-server"))?;
    cargo().args(["build", "--locked", "--package=chatpipe-example-mcp-server"]).run()?;

    let python = python::install_into("python-examples", PYTHON_PACKAGES, "dev")?;
    let mut mypy = command(python.join("bin/mypy"));
    mypy.args(["--strict", "--cache-dir"]).arg(out.join("mypy")).args(PYTHON_EXAMPLES);
    let types = mypy.current_dir(root().join("examples")).run();

    let mut test = e2e::node_test()?;
    test.env("EXAMPLE_PYTHON", python.join("bin/python"))
        .env("EXAMPLE_C", build_c(&out)?)
        .env("EXAMPLE_CSHARP", build_csharp(&out)?)
        .env("EXAMPLE_OPENSSH", tools::conda("openssh", &[OPENSSH])?);
    dotnet::provide(&mut test)?.arg("e2e/examples/*.test.mjs").run().and(types)
}

fn build_c(out: &Path) -> Result<PathBuf> {
    let (lib, program) = (c::installed()?.join("lib"), out.join("process_watcher"));
    let mut pkg_config = command("pkg-config");
    pkg_config.env("PKG_CONFIG_PATH", lib.join("pkgconfig"));
    let flags = pkg_config.args(["--cflags", "--libs", "chatpipe"]).read()?;
    command("cc")
        .args(["-std=c11", "-Wall", "-Wextra", "-Werror", "examples/process_watcher.c", "-o"])
        .arg(&program)
        .args(flags.split_whitespace())
        .arg(format!("-Wl,-rpath,{}", lib.display()))
        .run()?;
    Ok(program)
}

fn build_csharp(out: &Path) -> Result<PathBuf> {
    let feed = dotnet::installed()?.feed;
    let mut build = dotnet::dotnet()?;
    build.args(["build", "examples/folder-watcher", "--source"]).arg(feed);
    build.arg("--artifacts-path").arg(out.join("dotnet")).run()?;
    Ok(out.join("dotnet/bin/folder-watcher/debug/folder-watcher.dll"))
}
