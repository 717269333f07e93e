//! `offshoot open`: an agent's conversation in an interactive Pi. This process holds the agent's lock while that runs.

use super::foreground::in_foreground;
use super::{agents, output};
use crate::driver::Launch;
use crate::environment;
use crate::home::{Home, config::Config};
use crate::ipc::client::Client;
use crate::launch::commands;
use crate::model::Agent;
use crate::os::{job::Job, platform, sweep};
use crate::panes;
use crate::protocol::{Env, Handover, Runtime, WorktreeBounds, request};
use crate::store::open_lock::OpenLock;
use crate::wording::{Reader, note, receipt, workspace as wording};
use crate::workspace::{Workspace, open};
use anyhow::{Context, Result, bail, ensure};
use std::io::IsTerminal;
use std::sync::Arc;
use std::time::{Duration, Instant};

const AGAIN: Duration = Duration::from_millis(25);
/// A supervisor that looks whether the lock is taken holds it for a moment.
const LOCK_PATIENCE: Duration = Duration::from_millis(300);

#[derive(clap::Args)]
pub struct Args {
    /// A name or id
    agent: String,
    /// Use this terminal, also inside tmux or another pane host
    #[arg(long)]
    here: bool,
}

pub async fn run(home: &Home, args: Args) -> Result<()> {
    let agent = agents::named(home, &args.agent)?;
    let mut env = Env::of_this_process();
    env.set("PI_CODING_AGENT_DIR", home.agent_dir.to_string_lossy());
    if !args.here && panes::find_host(&Config::read(home)?).is_some() {
        let runtime = Runtime { env, pi: None };
        Client::call(home, &agent.parent, request::AwaitPane { agent: agent.id.clone(), runtime, trust: None }).await?;
        let host = panes::take_over(home, &agent)?.unwrap_or_default();
        return output::print(format!("Opened {} in a new {host} pane. Quit that Pi to hand it back.", agent.name));
    }
    ensure!(
        std::io::stdin().is_terminal() && std::io::stdout().is_terminal(),
        "`offshoot open` needs a terminal. From a script, use `offshoot send`."
    );
    let lock = take_lock(&agent).await?;
    let Handover { mut record, folder, env: left_for_pane } =
        Client::call(home, &agent.parent, request::TakeOver { agent: agent.id.clone() }).await?;
    let env = left_for_pane.map_or(env.clone(), |left| left.in_terminal_of(&env));
    commands::refresh_or_keep(home, &mut record.spec, &env).iter().for_each(|warning| output::tell(warning));
    receipt::lost_flags(&record, &env).iter().for_each(|warning| output::tell(warning));
    let visited = visit(&Agent { folder, ..record }, env, &lock).await;
    drop(lock);
    let handed_back = Client::call(home, &agent.parent, request::HandBack { agent: agent.id.clone() }).await;
    visited?;
    output::print(handed_back?.text)
}

async fn take_lock(agent: &Agent) -> Result<OpenLock> {
    let began = Instant::now();
    while began.elapsed() < LOCK_PATIENCE {
        match OpenLock::take(agent)? {
            Some(lock) => return Ok(lock),
            None => tokio::time::sleep(AGAIN).await,
        }
    }
    bail!("{} is open in another Pi. Use that one, or quit it.", agent.name)
}

async fn visit(agent: &Agent, env: Env, lock: &OpenLock) -> Result<()> {
    let launch = Launch { taken_over: Some(agent.name.clone()), ..Launch::of(agent, Arc::new(env)) };
    let outcome = async {
        if agent.spec.worktree.is_some() {
            prepare_worktree(agent, &launch).await?;
        }
        let (folder, mut pi) = (launch.cwd.display(), launch.command());
        ensure!(
            launch.cwd.is_dir(),
            "Its folder {folder} is gone. Put it back, or read `offshoot tail {}`.",
            agent.name
        );
        lock.share_with_children()?;
        let program = pi.as_std().get_program().display().to_string();
        let status = in_foreground(&mut pi).await.with_context(|| format!("Cannot start {program}"))?;
        ensure!(status.success(), "Its Pi ended with {status}. The conversation is kept.");
        Ok(())
    };
    let mut outcome = outcome.await;
    if let Some(WorktreeBounds { checkout, worktree }) = launch.bounds() {
        outcome = outcome.and(environment::restore_users(&checkout, &worktree, &launch.env));
    }
    // Only what the set-up left running has the agent's mark. What the user started in Pi is theirs.
    if agent.spec.setup.is_some()
        && let Some(sweep_failure) = sweep::sweep(vec![agent.id.to_string()], None).await
    {
        output::complain(&note::sweep_failure(&sweep_failure));
    }
    outcome
}

/// A worktree that held nothing, or whose changes were landed, has been removed.
async fn prepare_worktree(agent: &Agent, launch: &Launch) -> Result<()> {
    let mut workspace = Workspace::load(agent, &Job::default().with_env(launch.env.clone()))?;
    crate::driver::session_file::follow_move(&agent.session_file(), &agent.working_folder())?;
    let opened = open::open(&mut workspace)?;
    opened.notes.iter().for_each(|note| output::tell(&wording::note(note, agent, Reader::Shell)));
    if !opened.is_new {
        return Ok(());
    }
    if let Some(line) = &agent.spec.setup {
        output::tell(&format!("Setting up its worktree: {line}"));
        let mut shell = platform::shell(&agent.spec.launcher, line);
        launch.own_env().apply_to(shell.current_dir(&launch.cwd).as_std_mut());
        let status =
            in_foreground(shell.env(sweep::MARKER, agent.id.as_str())).await.context("Cannot start the set-up")?;
        ensure!(status.success(), "The set-up ended with {status}. Fix it, then open the agent again.");
    }
    open::ready(&mut workspace, agent.spec.setup.is_some())
}
