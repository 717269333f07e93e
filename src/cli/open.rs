//! `offshoot open`: an agent's conversation in an interactive Pi. This process holds the agent's lock while that runs.

use super::foreground::in_foreground;
use super::visit::{self, Visit};
use super::{agents, output};
use crate::driver::Launch;
use crate::environment;
use crate::home::{Home, config::Config};
use crate::ipc::client::Client;
use crate::launch::installation;
use crate::panes;
use crate::protocol::{Env, Runtime, WorktreeBounds, request};
use crate::wording::receipt;
use anyhow::{Context, Result, ensure};
use std::io::IsTerminal;
use std::sync::Arc;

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
        let runtime = Runtime { env, ..Runtime::default() };
        Client::call(home, &agent.parent, request::AwaitPane { agent: agent.id.clone(), runtime, trust: None }).await?;
        let host = panes::take_over(home, &agent)?.unwrap_or_default();
        return output::print(format!("Opened {} in a new {host} pane. Quit that Pi to hand it back.", agent.name));
    }
    ensure!(
        std::io::stdin().is_terminal() && std::io::stdout().is_terminal(),
        "`offshoot open` needs a terminal. From a script, use `offshoot send`."
    );
    let visit = visit::begin(home, &agent, env).await?;
    receipt::lost_flags(&visit.agent, &visit.env).iter().for_each(|warning| output::tell(warning));
    let ran = run_pi(home, &visit).await;
    let handed_back = visit.end(home).await;
    ran?;
    output::print(handed_back?)
}

async fn run_pi(home: &Home, Visit { agent, env, lock }: &Visit) -> Result<()> {
    let mut launch = Launch { taken_over: Some(agent.name.clone()), ..Launch::of(agent, Arc::new(env.clone())) };
    let outcome = async {
        installation::renew(&mut launch.pi, home, env)?;
        if agent.spec.worktree.is_some() {
            visit::prepare_worktree(agent, &launch).await?;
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
    visit::end_services(agent).await;
    outcome
}
