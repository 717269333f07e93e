//! Does what a `Land` request asks, for each of its agents. It blocks.

use crate::model::{Agent, ApplyOptions, LandAction, Landing};
use crate::supervisor::jobs::UserShell;
use crate::workspace::Workspace;
use crate::workspace::land::gate::{self, Shell};
use crate::workspace::land::queue::{self, Strictness};
use crate::workspace::land::{discard, resolve, undo};
use std::collections::BTreeMap;

pub struct Order {
    pub action: LandAction,
    pub force: bool,
    pub checks_merged: bool,
    pub options: ApplyOptions,
}

pub fn carry_out(mut agents: Vec<Agent>, order: &Order, shell: &UserShell) -> Vec<(Agent, Landing)> {
    let job = &shell.job;
    if order.action == LandAction::Apply {
        return apply(agents, order, shell);
    }
    if order.action == LandAction::Undo {
        // The last that landed comes out first.
        let landed = |agent: &Agent| {
            let record = Workspace::read(agent, job).ok()?.record;
            Some((record.applied.as_ref()?.at, record.applied?.position))
        };
        agents.sort_by_cached_key(|agent| std::cmp::Reverse(landed(agent)));
    }
    let act = |agent: &Agent| match job.go_on().map(|()| order.action)? {
        LandAction::Resolve => resolve::resolve(agent, job),
        LandAction::Discard => discard::discard(agent, order.force, job),
        LandAction::Check => gate::check_again(agent, shell, job),
        _ => undo::undo(agent, job),
    };
    let landings: Vec<_> =
        agents.iter().map(|agent| act(agent).unwrap_or_else(|error| queue::failure(&error))).collect();
    agents.into_iter().zip(landings).collect()
}

/// Each checkout has its own queue.
fn apply(agents: Vec<Agent>, order: &Order, shell: &UserShell) -> Vec<(Agent, Landing)> {
    let strictness = match (order.force, order.checks_merged) {
        (true, _) => Strictness::Nothing,
        (false, true) => Strictness::Merged,
        (false, false) => Strictness::Own,
    };
    let mut by_checkout = BTreeMap::<_, Vec<_>>::new();
    for agent in agents {
        by_checkout.entry(agent.spec.worktree.as_ref().map(|plan| plan.repository.clone())).or_default().push(agent);
    }
    let land = |agents: Vec<Agent>| {
        let landings = queue::apply(&agents, &order.options, strictness, shell, &shell.job);
        agents.into_iter().zip(landings)
    };
    let landed = by_checkout.into_values().flat_map(land).collect();
    // A set-up or hook that no check followed may have left something running.
    if order.options.target != crate::model::Target::Files {
        shell.end(shell.job.marker());
    }
    landed
}
