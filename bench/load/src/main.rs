//! Times what Node is too slow to time. It reads one job as JSON from standard input, and prints
//! the outcome as JSON. It knows no protocol, so it does the same work for every server.

#[cfg(unix)]
mod calls;
#[cfg(unix)]
mod command;
#[cfg(unix)]
mod echo;

#[cfg(unix)]
fn main() -> anyhow::Result<()> {
    #[derive(serde::Deserialize)]
    #[serde(rename_all = "camelCase")]
    enum Job {
        Calls(calls::Job),
        Command(command::Job),
        Echo(std::path::PathBuf),
    }

    let outcome = match serde_json::from_reader(std::io::stdin().lock())? {
        Job::Calls(job) => serde_json::to_string(&calls::run(&job)?)?,
        Job::Command(job) => serde_json::to_string(&command::run(&job)?)?,
        Job::Echo(socket) => return echo::serve(&socket),
    };
    println!("{outcome}");
    Ok(())
}

#[cfg(not(unix))]
fn main() -> anyhow::Result<()> {
    anyhow::bail!("the benchmark runs on Linux only")
}
