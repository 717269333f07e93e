//! `run --apply`: the agents that have finished land with one request, and so share their check.

use crate::change::due::lands_by_itself;
use crate::cli::changes::{self, LandOrder};
use crate::cli::follow;
use crate::cli::outcome::Outcome;
use crate::cli::selection::Chosen;
use crate::home::Home;
use crate::model::{Agent, ApplyOptions, LandAction, Target};
use crate::protocol::LandOutcome;
use anyhow::Result;

/// For agents that are due. Ctrl-C cancels it.
pub async fn apply(
    home: &Home,
    agents: Vec<Agent>,
    target: Target,
    on_progress: &mut dyn FnMut(&str),
) -> Result<Vec<Outcome>> {
    let options = ApplyOptions { target, ..ApplyOptions::default() };
    let order = LandOrder { options, ..LandOrder::to(LandAction::Apply) };
    let (mut requests, mut outcomes) = (vec![agents], Vec::new());
    while let Some(agents) = requests.pop() {
        let landed = changes::land(
            home,
            &Chosen::named(agents.clone()),
            order.clone(),
            tokio::signal::ctrl_c(),
            &mut *on_progress,
        )
        .await;
        for before in &agents {
            let agent = follow::settled(home, &before.parent, &before.id, |_| {}).await?;
            let applied = match &landed {
                Ok(landed) => landed.agents.iter().find(|one| one.id == agent.id).map(|one| match one.outcome {
                    LandOutcome::Done => Ok(one.message.clone()),
                    _ => Err(one.message.clone()),
                }),
                // A second copy of this command was applying them.
                Err(_) if !lands_by_itself(&agent) => None,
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
