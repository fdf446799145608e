//! Times a command from its start to its exit.

use std::{
    mem,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
pub struct Job {
    /// The program and its arguments, in which `{n}` stands for the number of the run.
    words: Vec<String>,
    runs: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    /// The milliseconds that each run took.
    times: Vec<f64>,
    /// The most memory that any one of the processes had resident.
    peak_bytes: f64,
    /// What the last run printed.
    stdout: String,
    stderr: String,
}

pub fn run(job: &Job) -> Result<Outcome> {
    let (program, args) = job.words.split_first().context("the command is empty")?;
    let (mut times, mut stdout, mut stderr) = (Vec::new(), String::new(), String::new());
    for run in 0..job.runs {
        let mut command = Command::new(program);
        command.args(args.iter().map(|arg| arg.replace("{n}", &run.to_string())));
        let start = Instant::now();
        let output = command.stdin(Stdio::null()).output()?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
        (stdout, stderr) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
        ensure!(
            output.status.success(),
            "{program} ended with {}: {stdout}{stderr}",
            output.status
        );
    }
    // SAFETY: `rusage` holds only integers, and `getrusage` writes no further than its end.
    let usage = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        ensure!(libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage) == 0, "getrusage failed");
        usage
    };
    let peak_bytes = usage.ru_maxrss as f64 * 1024.0;
    Ok(Outcome { times, peak_bytes, stdout, stderr })
}
