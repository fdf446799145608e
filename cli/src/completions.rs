//! `chatpipe completions`: prints a shell's completion script.

use std::{io::Write, process::ExitCode};

use clap::CommandFactory;

const EXAMPLES: &str = "\
Examples:
  bash, in ~/.bashrc:         source <(chatpipe completions bash)
  zsh, after compinit:        source <(chatpipe completions zsh)
  fish, in config.fish:       chatpipe completions fish | source
  PowerShell, in $PROFILE:    chatpipe completions powershell | Out-String | Invoke-Expression";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell to complete in
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    // The generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "chatpipe", &mut script);
    crate::terminal::print(|out| out.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}
