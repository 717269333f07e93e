//! `run --apply`: the agents that have finished land with one request, and so share their check.

use crate::cli::changes::{self, Order};
use crate::cli::follow;
use crate::cli::outcome::Outcome;
use crate::home::Home;
use crate::model::{Agent, ApplyOptions, LandAction, Target};
use crate::protocol::LandOutcome;
use anyhow::Result;

/// Whether it has changes that passed. Those that the user has taken back stay out.
pub fn is_due(agent: &Agent) -> bool {
    let run = agent.run();
    let was_undone = agent.changes.as_ref().zip(run.end.as_ref()).is_some_and(|(one, end)| one.landed_at > end.at);
    agent.has_waiting_changes() && !was_undone && run.has_succeeded()
}

/// For agents that are due. Ctrl-C cancels it.
pub async fn apply(
    home: &Home,
    agents: Vec<Agent>,
    target: Target,
    on_progress: &mut dyn FnMut(&str),
) -> Result<Vec<Outcome>> {
    let options = ApplyOptions { target, ..ApplyOptions::default() };
    let order = Order { options, ..Order::to(LandAction::Apply) };
    let (mut requests, mut outcomes) = (vec![agents], Vec::new());
    while let Some(agents) = requests.pop() {
        let landed = changes::land(home, &agents, order.clone(), tokio::signal::ctrl_c(), &mut *on_progress).await;
        for before in &agents {
            let agent = follow::settled(home, &before.parent, &before.id, |_| {}).await?;
            let applied = match &landed {
                Ok(landed) => landed.agents.iter().find(|one| one.id == agent.id).map(|one| match one.outcome {
                    LandOutcome::Done => Ok(one.message.clone()),
                    _ => Err(one.message.clone()),
                }),
                // A second copy of this command was applying them.
                Err(_) if !is_due(&agent) => None,
                // One agent that is not free has the whole request refused.
                Err(_) if agents.len() > 1 => {
                    requests.insert(0, vec![agent]);
                    continue;
                }
                Err(error) => Some(Err(format!("{error:#}"))),
            };
            outcomes.push(Outcome { agent, applied });
        }
    }
    Ok(outcomes)
}
