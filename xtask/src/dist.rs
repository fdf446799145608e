//! Builds the release files and lists their checksums.

use std::{fs, path::PathBuf};

use anyhow::{Result, ensure};

use crate::{
    shell::{Run, command, root},
    steps::{self, Step},
};

const CHECKSUMS: &str = "SHA256SUMS";

/// The folder of release files, created if need be.
pub fn dir() -> Result<PathBuf> {
    let dir = root().join("dist");
    fs::create_dir_all(&dir)?;
    Ok(dir)
}

/// Builds the named parts, or all, then sums every file in the folder.
pub fn run(parts: &[Step], names: &[String]) -> Result<()> {
    steps::run(parts, names)?;
    let dir = dir()?;
    let mut files = Vec::new();
    for entry in fs::read_dir(&dir)? {
        let entry = entry?;
        if entry.path().is_file() && entry.file_name() != CHECKSUMS {
            files.push(entry.file_name());
        }
    }
    ensure!(!files.is_empty(), "nothing was built");
    files.sort();
    let sums = command("sha256sum").arg("--").args(files).current_dir(&dir).read()?;
    println!("{sums}");
    Ok(fs::write(dir.join(CHECKSUMS), sums + "\n")?)
}
