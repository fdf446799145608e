//! The crates that we depend on: their licences, duplicates, and whether they are used.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use anyhow::Result;

use crate::{
    cross::Platform,
    dist,
    shell::{Run, cargo, command, target_dir},
    tools,
};

/// Runs both checkers, so that one run shows every finding.
pub fn run() -> Result<()> {
    let bin =
        tools::conda("cargo-checks", &["cargo-deny=0.19.0", "cargo-machete=0.9.1"])?.join("bin");
    // Advisories are left out: they change from day to day, and need the network.
    let deny = command(bin.join("cargo-deny"))
        .args(["--workspace", "--locked", "check", "licenses", "bans", "sources"])
        .run();
    // With `CARGO` set, it expects the subcommand's name as its first argument, and panics.
    let unused = command(bin.join("cargo-machete")).env_remove("CARGO").run();
    deny.and(unused)
}

/// Writes the licence texts of the crates that the released binaries contain.
pub fn write_notices() -> Result<()> {
    let sources = target_dir().join("vendor");
    cargo().args(["vendor", "--quiet", "--locked", "--versioned-dirs"]).arg(&sources).read()?;
    let mut tree = cargo();
    tree.args(["tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none", "--no-dedupe"]);
    tree.args(["cli", "ffi", "python"].map(|name| format!("--package=chatpipe-{name}")));
    tree.args(Platform::ALL.map(|platform| format!("--target={}", platform.triple())));
    let crates = tree.arg("--format={p} {l}").read()?;

    // Most crates share their texts, so each text stands once, under all that carry it.
    let mut carriers = BTreeMap::<String, Vec<&str>>::new();
    let others = crates.lines().filter(|line| !line.is_empty() && !line.starts_with("chatpipe"));
    for line in others.collect::<BTreeSet<_>>() {
        let folder = line.split(' ').take(2).collect::<Vec<_>>().join(" ").replace(" v", "-");
        let mut texts = Vec::new();
        for entry in fs::read_dir(sources.join(folder))? {
            let path = entry?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
            if path.is_file()
                && ["LICEN", "COPYING", "NOTICE"].iter().any(|it| name.starts_with(it))
            {
                texts.push(fs::read_to_string(path)?);
            }
        }
        if texts.is_empty() {
            texts.push("These crates name their licence, above, but carry no copy of it.\n".into());
        }
        texts.into_iter().for_each(|text| carriers.entry(text).or_default().push(line));
    }
    let rule = "=".repeat(80);
    let section = |(text, crates): (String, Vec<_>)| {
        format!("{rule}\n{}\n{rule}\n{text}\n", crates.join("\n"))
    };
    let sections: String = carriers.into_iter().map(section).collect();
    let intro = "chatpipe's binaries contain these Rust crates, unmodified. `cargo vendor` in chatpipe's\n\
                 repository fetches their source.\n\n";
    Ok(fs::write(dist::dir()?.join("THIRD-PARTY-NOTICES.txt"), intro.to_owned() + &sections)?)
}
