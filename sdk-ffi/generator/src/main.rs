//! Generates the C header from chatpipe-ffi's source, or the UniFFI bindings from its built library.

use anyhow::{Result, bail};
use uniffi_bindgen::bindings::{self, GenerateOptions, TargetLanguage};

const USAGE: &str = "usage: chatpipe-ffi-generator header CRATE_DIR | bindings LIBRARY OUT_DIR";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["header", crate_dir] => print_header(crate_dir),
        ["bindings", library, out_dir] => write_bindings(library, out_dir),
        _ => bail!(USAGE),
    }
}

fn print_header(crate_dir: &str) -> Result<()> {
    let config = cbindgen::Config::from_file(format!("{crate_dir}/cbindgen.toml"))
        .map_err(anyhow::Error::msg)?;
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(format!("{crate_dir}/src/c/mod.rs"))
        .generate()?
        .write(std::io::stdout());
    Ok(())
}

fn write_bindings(library: &str, out_dir: &str) -> Result<()> {
    for (folder, language) in [
        ("kotlin", TargetLanguage::Kotlin),
        ("ruby", TargetLanguage::Ruby),
        ("swift", TargetLanguage::Swift),
    ] {
        bindings::generate(GenerateOptions {
            languages: vec![language],
            source: library.into(),
            out_dir: format!("{out_dir}/{folder}").into(),
            metadata_no_deps: true,
            ..GenerateOptions::default()
        })?;
    }
    Ok(())
}
