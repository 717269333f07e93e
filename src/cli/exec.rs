//! `offshoot exec`: a person's command, shell or editor in an agent's worktree. The agent stays free meanwhile, so
//! that its changes can land beside a running server.

use super::foreground::in_foreground;
use super::{agents, editor, output, visit};
use crate::driver::Launch;
use crate::environment;
use crate::home::Home;
use crate::model::Agent;
use crate::os::visitors;
use crate::protocol::{Env, WorktreeBounds};
use crate::store;
use crate::wording::text;
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::io::{ErrorKind, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;
use tokio::process::Command;

/// What shells exit with for a command that they cannot find, or cannot start.
const NOT_FOUND: u8 = 127;
const NOT_STARTED: u8 = 126;

#[derive(clap::Args)]
pub struct Args {
    /// A name or id
    agent: String,
    /// The program and its arguments [default: your shell]
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, conflicts_with = "editor")]
    command: Vec<OsString>,
    /// For the Control Tower: the editor that opens `--file`, which is named from the top of the worktree.
    #[arg(long, hide = true, requires = "file")]
    editor: Option<String>,
    #[arg(long, hide = true, requires = "editor")]
    file: Option<PathBuf>,
    #[arg(long, hide = true, default_value_t = 1)]
    line: u64,
    /// For the Control Tower, which takes stderr and a failing exit code for a complaint. The shell gives it neither.
    #[arg(long, hide = true, conflicts_with_all = ["command", "editor"])]
    visit: bool,
}

pub async fn run(home: &Home, args: Args) -> Result<()> {
    let agent = agents::as_current(home, agents::named(home, &args.agent)?);
    let mut env = Env::of_this_process();
    env.set("PI_CODING_AGENT_DIR", home.agent_dir.to_string_lossy());
    let launch = Launch::of(&agent, Arc::new(env));
    let has_worktree = agent.spec.worktree.is_some();
    if has_worktree && !agent.worktree_path().exists() {
        make_worktree(home, &agent, &launch).await?;
    }
    enter(&launch.cwd)?;
    let exit_code = run_command(&args, &agent, &launch).await;
    if has_worktree && let Err(error) = leave(home, &agent, &launch).await {
        output::complain(&format!("{error:#}"));
    }
    match exit_code? {
        0 => Ok(()),
        code => Err(output::Exit(code).into()),
    }
}

/// A worktree stays while a process has its working folder there. This one has, wherever the command goes.
fn enter(folder: &Path) -> Result<()> {
    std::env::set_current_dir(folder).with_context(|| format!("Cannot enter {}", folder.display()))
}

async fn make_worktree(home: &Home, agent: &Agent, launch: &Launch) -> Result<()> {
    ensure!(!agent.is_active(), "{} has no worktree yet. Try again when it has started.", agent.name);
    let visit = visit::begin(home, agent, Env::clone(&launch.env)).await?;
    if !visit.agent.has_waiting_changes() {
        output::tell(&format!("No changes of {} wait, so this is the worktree that a resume would get.", agent.name));
    }
    let made = visit::prepare_worktree(&visit.agent, &Launch::of(&visit.agent, launch.env.clone())).await;
    if made.is_err() {
        visit::end_services(&visit.agent).await;
    }
    let entered = made.and_then(|()| enter(&launch.cwd));
    let handed_back = visit.end(home).await;
    entered.and(handed_back.map(drop))
}

async fn run_command(args: &Args, agent: &Agent, launch: &Launch) -> Result<u8> {
    let mut command = match args.editor.as_ref().zip(args.file.as_ref()) {
        Some((editor, file)) => {
            let words = editor::command_line(editor, &agent.worktree_path().join(file), args.line)?;
            command_of(&words, &launch.own_env(), &launch.cwd)
        }
        None => as_the_agent(&args.command, agent, launch),
    };
    if args.visit {
        command.stderr(std::io::stdout());
    }
    let program = command.as_std().get_program().display().to_string();
    match in_foreground(&mut command).await {
        Ok(_) if args.visit => Ok(0),
        Ok(status) => Ok(exit_code(status)),
        Err(error) => {
            let advice = if program.contains(' ') { " For a line of shell, use `-- sh -c '…'`." } else { "" };
            output::complain(&format!("Cannot run {}: {error}.{advice}", text::plain_line(&program)));
            Ok(if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_STARTED })
        }
    }
}

/// Behind the agent's launcher, since what is installed in the worktree may run only there.
fn as_the_agent(typed: &[OsString], agent: &Agent, launch: &Launch) -> Command {
    let mut words: Vec<OsString> = agent.spec.launcher.iter().map(Into::into).collect();
    words.extend_from_slice(typed);
    let is_interactive = std::io::stdin().is_terminal();
    if typed.is_empty() {
        let (variable, fallback) = if cfg!(windows) { ("COMSPEC", "cmd") } else { ("SHELL", "sh") };
        words.push(std::env::var_os(variable).filter(|shell| !shell.is_empty()).unwrap_or(fallback.into()));
        if is_interactive {
            output::tell(&format!("This shell is in {}. `exit` leaves it.", launch.cwd.display()));
        }
    }
    let mut command = command_of(&words, &launch.own_env(), &launch.cwd);
    command.envs(is_interactive.then_some(("OFFSHOOT_INTERACTIVE", "1")));
    command
}

fn command_of(words: &[OsString], env: &Env, folder: &Path) -> Command {
    // Windows would not find `npm.cmd` by itself.
    let found = which::which_in(&words[0], env.get("PATH"), folder).ok().filter(|_| cfg!(windows));
    let mut command = Command::new(found.map_or(words[0].clone(), Into::into));
    env.apply_to(command.args(&words[1..]).as_std_mut());
    command.env("PWD", folder);
    command
}

fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return u8::try_from(128 + signal).unwrap_or(1);
    }
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(1)
}

/// A hand-back stores what was edited, and removes a worktree that holds nothing and that nobody else uses.
async fn leave(home: &Home, agent: &Agent, launch: &Launch) -> Result<()> {
    enter(&home.agent_dir)?;
    if let Some(WorktreeBounds { checkout, worktree }) = launch.bounds() {
        environment::restore_users(&checkout, &worktree, &launch.env)?;
    }
    let Some(now) = store::read_record(&agent.folder)? else { return Ok(()) };
    let now = agents::as_current(home, now);
    // Whoever has the agent now does the same when they are done.
    if now.is_active() || now.taken_over_at.is_some() || !now.worktree_path().exists() {
        return Ok(());
    }
    let visit = visit::begin(home, &now, Env::clone(&launch.env)).await?;
    if visitors::of(&now.worktree_path(), &now.id).is_ok_and(|others| others.is_empty()) {
        visit::end_services(&visit.agent).await;
    }
    visit.end(home).await.map(drop)
}
