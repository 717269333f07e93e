//! Does what a `Land` request asks, for each of its agents. It blocks.

use crate::home::{Home, config::Config};
use crate::launch::commands;
use crate::model::{Agent, ApplyOptions, LandAction, Landing};
use crate::store;
use crate::supervisor::jobs::UserShell;
use crate::workspace::land::queue::{self, Strictness};
use crate::workspace::land::{discard, recheck, resolve, undo};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};

pub struct Instruction {
    pub action: LandAction,
    pub force: bool,
    pub checks_merged: bool,
    pub options: ApplyOptions,
}

pub struct Done {
    /// Each agent with its standing afterwards, and what came of the action for it.
    pub landed: Vec<(Agent, Landing)>,
    pub warnings: BTreeSet<String>,
}

/// The commands and the settings are read anew for it.
pub fn carry_out(home: &Home, mut agents: Vec<Agent>, mut instruction: Instruction, shell: &UserShell) -> Done {
    let refresh = |agent: &mut Agent| commands::refresh_or_keep(home, &mut agent.spec, &shell.job.env());
    let warnings = agents.iter_mut().filter_map(refresh).collect();
    instruction.checks_merged = Config::read(home).map_or(true, |config| config.checks_merged());
    let mut landed = act(agents, &instruction, shell);
    for (agent, _) in &mut landed {
        agent.changes = store::workspace::stored_standing(agent).unwrap_or(agent.changes.take());
    }
    Done { landed, warnings }
}

fn act(agents: Vec<Agent>, instruction: &Instruction, shell: &UserShell) -> Vec<(Agent, Landing)> {
    let job = &shell.job;
    let Instruction { action, force, options, .. } = instruction;
    let one_by_one = |agents: &[Agent], act: &dyn Fn(&Agent) -> Result<Landing>| {
        let attempt = |agent| job.go_on().and_then(|()| act(agent)).unwrap_or_else(|error| queue::failure(&error));
        agents.iter().map(attempt).collect()
    };
    let in_checkout = |agents: Vec<Agent>| {
        let landings: Vec<Landing> = match action {
            LandAction::Apply => queue::apply(&agents, options, instruction.strictness(), shell, job),
            LandAction::Undo => undo::undo(&agents, *force, job),
            LandAction::Resolve => one_by_one(&agents, &|agent| resolve::resolve(agent, job)),
            LandAction::Discard => one_by_one(&agents, &|agent| discard::discard(agent, *force, job)),
            LandAction::Check => one_by_one(&agents, &|agent| recheck::recheck(agent, shell, job)),
        };
        agents.into_iter().zip(landings)
    };
    by_checkout(agents).flat_map(in_checkout).collect()
}

impl Instruction {
    fn strictness(&self) -> Strictness {
        match (self.force, self.checks_merged) {
            (true, _) => Strictness::Nothing,
            (false, true) => Strictness::Merged,
            (false, false) => Strictness::Own,
        }
    }
}

/// Each checkout has its own queue.
pub fn by_checkout(agents: Vec<Agent>) -> impl Iterator<Item = Vec<Agent>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for agent in agents {
        groups.entry(agent.spec.worktree.as_ref().map(|plan| plan.repository.clone())).or_default().push(agent);
    }
    groups.into_values()
}
