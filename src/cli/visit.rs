//! What `open` and `exec` share: having an idle agent to oneself for a while, and making its worktree again.

use super::foreground::in_foreground;
use super::output;
use crate::driver::Launch;
use crate::home::Home;
use crate::ipc::client::Client;
use crate::launch::commands;
use crate::model::Agent;
use crate::os::{job::Job, platform, sweep};
use crate::protocol::{Env, Handover, request};
use crate::store::open_lock::OpenLock;
use crate::wording::{Reader, note, workspace as wording};
use crate::workspace::{Workspace, open};
use anyhow::{Context, Result, bail, ensure};
use std::io::IsTerminal;
use std::process::Stdio;
use std::time::{Duration, Instant};

const AGAIN: Duration = Duration::from_millis(25);
/// A supervisor that looks whether the lock is taken holds it for a moment.
const LOCK_PATIENCE: Duration = Duration::from_millis(300);

/// While it lasts, nothing else writes to the agent's conversation or worktree.
pub struct Visit {
    /// With the set-up and check that the settings name today.
    pub agent: Agent,
    pub env: Env,
    pub lock: OpenLock,
}

pub async fn begin(home: &Home, agent: &Agent, env: Env) -> Result<Visit> {
    let lock = take_lock(agent).await?;
    let Handover { mut record, folder, env: left_for_pane } =
        Client::call(home, &agent.parent, request::TakeOver { agent: agent.id.clone() }).await?;
    let env = left_for_pane.map_or(env.clone(), |left| left.in_terminal_of(&env));
    commands::refresh_or_keep(home, &mut record.spec, &env).iter().for_each(|warning| output::tell(warning));
    Ok(Visit { agent: Agent { folder, ..record }, env, lock })
}

impl Visit {
    /// The supervisor stores the worktree's changes, as after a run. Returns what it says of that.
    pub async fn end(self, home: &Home) -> Result<String> {
        drop(self.lock);
        Ok(Client::call(home, &self.agent.parent, request::HandBack { agent: self.agent.id.clone() }).await?.text)
    }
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

/// A worktree that held nothing, or whose changes were landed, has been removed.
pub async fn prepare_worktree(agent: &Agent, launch: &Launch) -> Result<()> {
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
        let mut shell = launch.scope().map(|scope| scope.confine(&shell)).unwrap_or(shell);
        // Input from a pipe is meant for the command that follows.
        if !std::io::stdin().is_terminal() {
            shell.stdin(Stdio::null());
        }
        let status =
            in_foreground(shell.env(sweep::MARKER, agent.id.as_str())).await.context("Cannot start the set-up")?;
        ensure!(status.success(), "The set-up ended with {status}. Fix it, then try again.");
    }
    open::ready(&mut workspace, agent.spec.setup.is_some())
}

/// Only what the set-up left running has the agent's mark. What the user started is theirs.
pub async fn end_services(agent: &Agent) {
    if agent.spec.setup.is_some()
        && let Some(sweep_failure) = sweep::sweep(vec![agent.id.to_string()], None).await
    {
        output::complain(&note::sweep_failure(&sweep_failure));
    }
}
