//! Builds what the benchmark in `bench/` needs, and runs its groups one after another.

use std::{env, fs, path::PathBuf, process::Command, thread};

use anyhow::{Context, Result, ensure};

use crate::{
    sdk,
    shell::{Run, cargo, command, root, target_dir, which},
    tools, vscode,
};

const CODEX: &str = "@openai/codex@0.177.4";

/// A file in `bench/groups/`, and the function that prepares the Node which runs it.
type Group = (&'static str, fn() -> Result<Command>);

const GROUPS: &[Group] = &[
    ("wire", with_codex),
    ("streams", || tools::node_command("node")),
    ("sdk", with_sdks),
    ("agent-host", with_vscode),
    ("local", with_vscode),
    ("scale", || tools::node_command("node")),
    ("scale-agent-host", with_vscode),
    ("scale-local", with_extension),
];

/// `cargo xtask bench [GROUP...]`. It builds first, and then prints the tables.
pub fn run(names: &[String]) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the benchmark runs on Linux only");
    let all: Vec<_> = GROUPS.iter().map(|group| group.0).collect();
    for name in names {
        ensure!(all.contains(&&**name), "no group is called `{name}`; try {}", all.join(", "));
    }
    tools::npm_ci(root())?;
    // One build of both would let the load generator change the features of chatpipe's libraries.
    for package in ["chatpipe-cli", "chatpipe-load"] {
        cargo().args(["build", "--locked", "--release", "--package", package]).run()?;
    }
    let chosen = GROUPS.iter().filter(|group| names.is_empty() || names.contains(&group.0.into()));
    let prepared: Vec<_> = chosen.map(|(name, prepare)| (*name, prepare())).collect();

    println!("{}\n", machine()?);
    let mut failed = Vec::new();
    for (name, node) in prepared {
        if let Err(error) = node.and_then(|node| measure(name, node)) {
            eprintln!("xtask: {name}: {error:#}");
            failed.push(name);
        }
    }
    ensure!(failed.is_empty(), "these groups did not finish: {}", failed.join(", "));
    Ok(())
}

fn measure(group: &str, mut node: Command) -> Result<()> {
    node.args(["bench/main.mjs", group])
        .env("CHATPIPE_TOOLS", tools::dir()?)
        .env("CHATPIPE_BIN", release("chatpipe"))
        .env("BENCH_LOAD", release("chatpipe-load"))
        .run()
}

fn release(program: &str) -> PathBuf {
    target_dir().join("release").join(program)
}

fn machine() -> Result<String> {
    let cpus = fs::read_to_string("/proc/cpuinfo")?;
    let cpu = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let cpu = cpu.map_or(env::consts::ARCH, |(_, name)| name);
    let kernel = command("uname").args(["--kernel-name", "--kernel-release"]).read()?;
    Ok(format!("Measured on {} cores of {cpu}, under {kernel}.", thread::available_parallelism()?))
}

fn with_vscode() -> Result<Command> {
    vscode::install_all()?;
    tools::node_command("node")
}

fn with_extension() -> Result<Command> {
    let vsix = release("chatpipe.vsix");
    tools::npm_ci(&root().join("extension"))?;
    let mut package = tools::node_command("node")?;
    package.arg("extension/scripts/package.mjs").arg(release("chatpipe")).arg(&vsix).run()?;
    let mut node = with_vscode()?;
    node.env("BENCH_VSIX", vsix);
    Ok(node)
}

fn with_sdks() -> Result<Command> {
    let line = |(language, words): (_, Vec<_>)| format!("{language}\t{}", words.join("\t"));
    let programs: Vec<_> = sdk::bench::programs()?.into_iter().map(line).collect();
    let mut node = tools::node_command("node")?;
    node.env("BENCH_SDKS", programs.join("\n")).env("BENCH_PYTHON", sdk::bench::release_python()?);
    Ok(node)
}

/// A Node in a network namespace that has only loopback, so that Codex can call nobody.
fn with_codex() -> Result<Command> {
    let folder = tools::cached("codex", CODEX, |folder| {
        let mut npm = tools::node_command("npm")?;
        npm.args(["install", "--silent", "--ignore-scripts", CODEX, "--prefix"]).arg(folder).run()
    })?;
    let arch = env::consts::ARCH;
    let npm_arch = if arch == "x86_64" { "x64" } else { "arm64" };
    let vendor = folder.join(format!("node_modules/@openai/codex-linux-{npm_arch}/vendor"));
    if which("ip").is_none() {
        tools::apt(&["iproute2"])?;
    }
    let mut node = command(which("unshare").context("this group needs util-linux's unshare")?);
    node.args(["--map-current-user", "--keep-caps", "--net"])
        .args(["sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"])
        .arg(tools::node()?.join("bin/node"))
        .env("BENCH_CODEX", vendor.join(format!("{arch}-unknown-linux-musl/bin/codex")));
    Ok(node)
}
