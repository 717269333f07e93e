//! The `offshoot` command: a file for each verb.

mod agents;
mod allow;
mod changes;
mod clean;
mod confined;
mod diff;
mod doctor;
mod editor;
mod elsewhere;
mod exec;
mod follow;
mod foreground;
mod init;
mod internal;
mod leave_out;
mod list;
mod load;
mod log;
mod open;
mod outcome;
mod output;
mod packages;
mod probe;
mod project;
mod reconnect;
mod report;
mod rm;
mod run;
mod selection;
mod send;
mod show;
mod status_line;
mod stop;
mod supervise;
mod tail;
mod templates;
mod terminal;
mod trust;
mod visit;
mod wait;

use crate::home::Home;
use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use std::io::Write;
use std::process::ExitCode;

#[derive(Parser)]
#[command(
    version,
    about = "Run, watch and steer Pi agents from any terminal",
    after_help = "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 no such agent, 4 ambiguous name, 5 the agent asks a question."
)]
struct Cli {
    /// Pi's agent folder [default: ~/.pi/agent]
    #[arg(long, global = true, env = "PI_CODING_AGENT_DIR", value_name = "DIR")]
    agent_dir: Option<String>,
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    /// Choose this project's set-up and check, and prove them
    Init(init::Args),
    /// Give an agent a task and print its answer; with --each, an agent for each line of stdin
    Run(Box<run::Args>),
    /// Wait for agents and print their results
    Wait(wait::Args),
    /// List this project's agents
    List(list::Args),
    /// Show an agent and its latest answer
    Show(show::Args),
    /// Print the end of an agent's conversation
    Tail(tail::Args),
    /// Steer a running agent, or resume a settled one
    Send(send::Args),
    /// Take over a settled agent: open its conversation as an interactive Pi
    Open(open::Args),
    /// Stop a run; the agent stays resumable
    Stop(stop::Args),
    /// Remove settled agents, or a batch
    Rm(rm::Args),
    /// Remove all that Offshoot has stored for this project and nobody needs
    Clean(clean::Args),
    /// Print the changes in an agent's worktree
    Diff(diff::Args),
    /// Run a command in an agent's worktree, or open a shell there
    Exec(exec::Args),
    /// Print the output of an agent's latest set-up or check
    Log(log::Args),
    /// Check agents' changes together with your files, and bring in those that pass
    Apply(changes::ApplyArgs),
    /// Run the check on agents' changes again
    Check(selection::Selection),
    /// Have an agent settle the conflicts between its changes and yours
    Resolve(changes::ResolveArgs),
    /// Remove an agent's worktree and branch
    Discard(changes::DiscardArgs),
    /// Bring agents along after their repository was moved or renamed
    Reconnect,
    /// List the templates, with their sources and warnings
    Templates(templates::Args),
    /// Check the set-up
    Doctor(doctor::Args),
    /// Print a completion script for your shell
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let Err(error) = runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(run())) else {
        return ExitCode::SUCCESS;
    };
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    if let Some(output::Exit(code)) = error.downcast_ref() {
        return (*code).into();
    }
    output::complain(&format!("{error:#}"));
    error.downcast_ref::<agents::Unfound>().map_or(1, |unfound| unfound.exit_code).into()
}

async fn run() -> Result<()> {
    // The extension's verbs have a parser of their own, which keeps them out of the help and the completions.
    if std::env::args_os().nth(1).is_some_and(|verb| internal::Cli::command().find_subcommand(verb).is_some()) {
        return internal::Cli::parse().run().await;
    }
    let cli = Cli::parse();
    let home = Home::locate(cli.agent_dir.as_deref())?;
    home.configure_sweeps();
    if !home.agent_dir.is_dir() && !matches!(cli.verb, Verb::Completions { .. }) {
        output::complain(&format!(
            "Pi's agent folder {} does not exist. --agent-dir names another.",
            home.agent_dir.display()
        ));
    }
    match cli.verb {
        Verb::Init(args) => init::run(&home, args).await,
        Verb::Run(args) => run::run(&home, *args).await,
        Verb::Wait(args) => wait::run(&home, args).await,
        Verb::List(args) => list::run(&home, args),
        Verb::Show(args) => show::run(&home, args).await,
        Verb::Tail(args) => tail::run(&home, args).await,
        Verb::Send(args) => send::run(&home, args).await,
        Verb::Open(args) => open::run(&home, args).await,
        Verb::Stop(args) => stop::run(&home, args).await,
        Verb::Rm(args) => rm::run(&home, args).await,
        Verb::Clean(args) => clean::run(&home, args).await,
        Verb::Diff(args) => diff::run(&home, args),
        Verb::Exec(args) => exec::run(&home, args).await,
        Verb::Log(args) => log::run(&home, args).await,
        Verb::Apply(args) => changes::apply(&home, args).await,
        Verb::Check(args) => changes::check(&home, args).await,
        Verb::Reconnect => reconnect::run(&home).await,
        Verb::Resolve(args) => changes::resolve(&home, args).await,
        Verb::Discard(args) => changes::discard(&home, args).await,
        Verb::Templates(args) => templates::run(&home, args),
        Verb::Doctor(args) => doctor::run(&home, args).await,
        Verb::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "offshoot", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
    }
}
