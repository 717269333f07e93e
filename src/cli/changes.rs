//! `apply`, `resolve` and `discard`: the agent's supervisor does them, so that no run starts meanwhile.

use super::{agents, output};
use crate::home::Home;
use crate::ipc::client::Client;
use crate::model::{Actor, Agent, LandAction, new_id};
use crate::protocol::{Env, LandOutcome, Landed, Runtime, request};
use anyhow::{Result, ensure};

#[derive(clap::Args)]
pub struct ApplyArgs {
    /// A name or id
    agent: String,
    /// Take the last apply back, and keep your edits since
    #[arg(long)]
    undo: bool,
    /// Apply changes that have not passed their check
    #[arg(long, conflicts_with = "undo")]
    force: bool,
}

#[derive(clap::Args)]
pub struct ResolveArgs {
    /// A name or id
    agent: String,
}

#[derive(clap::Args)]
pub struct DiscardArgs {
    /// A name or id
    agent: String,
    /// Also delete work that cannot be brought back
    #[arg(long)]
    force: bool,
}

pub async fn apply(home: &Home, ApplyArgs { agent, undo, force }: ApplyArgs) -> Result<()> {
    run(home, &agent, if undo { LandAction::Undo } else { LandAction::Apply }, force).await
}

pub async fn resolve(home: &Home, ResolveArgs { agent }: ResolveArgs) -> Result<()> {
    run(home, &agent, LandAction::Resolve, false).await
}

pub async fn discard(home: &Home, DiscardArgs { agent, force }: DiscardArgs) -> Result<()> {
    run(home, &agent, LandAction::Discard, force).await
}

async fn run(home: &Home, target: &str, action: LandAction, force: bool) -> Result<()> {
    let Landed { text, outcome } = land(home, &agents::named(home, target)?, action, force).await?;
    ensure!(outcome == LandOutcome::Done, text);
    output::print(text)
}

pub async fn land(home: &Home, agent: &Agent, action: LandAction, force: bool) -> Result<Landed> {
    let mut runtime = Runtime { env: Env::of_this_process(), ..Runtime::default() };
    runtime.env.set("PI_CODING_AGENT_DIR", home.agent_dir.to_string_lossy());
    let request = request::Land {
        target: agent.id.clone(),
        action,
        force,
        by: Actor::Terminal,
        tools: Vec::new(),
        run: new_id(),
        anchor: None,
        runtime,
        trust: None,
    };
    Client::call(home, &agent.parent, request).await
}
