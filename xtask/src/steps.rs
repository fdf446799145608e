//! Runs a table of named steps, times them and sums up.

use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// A step's name, what it does, and the function that does it.
pub type Step = (&'static str, &'static str, fn() -> Result<()>);

/// Runs the named steps, or all if none is named. A failure does not stop the later ones.
pub fn run(table: &[Step], names: &[String]) -> Result<()> {
    let find = |name: &String| {
        let step = table.iter().find(|step| step.0 == name);
        step.with_context(|| format!("there is no step `{name}`; `cargo xtask help` lists them"))
    };
    let chosen: Vec<&Step> = match names {
        [] => table.iter().collect(),
        _ => names.iter().map(find).collect::<Result<_>>()?,
    };

    let start = Instant::now();
    let mut summary = Vec::new();
    let mut failed = Vec::new();
    for (name, about, step) in chosen {
        eprintln!("\n==> {name}: {about}");
        let step_start = Instant::now();
        let verdict = match step() {
            Ok(()) => "ok".to_owned(),
            Err(error) => {
                failed.push(*name);
                format!("FAILED: {error:#}")
            }
        };
        let line = format!("{name:<12} {:>5} s  {verdict}", step_start.elapsed().as_secs());
        eprintln!("<== {line}");
        summary.push(line);
    }
    eprintln!("\n{}\n{:<12} {:>5} s", summary.join("\n"), "total", start.elapsed().as_secs());
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}
