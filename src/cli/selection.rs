//! Which agents a verb about changes is for: some by name, a batch's items, or all of this project's.

use super::agents::{self, Named};
use super::output;
use super::project::Project;
use crate::home::Home;
use crate::model::{Agent, LandAction};
use crate::os::job::Job;
use crate::supervisor::landing::selection;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Selection {
    /// Names or ids of agents or batches
    #[arg(required_unless_present = "all", value_name = "AGENT")]
    agents: Vec<String>,
    /// All of this project's, oldest first
    #[arg(long, conflicts_with = "agents")]
    all: bool,
}

#[derive(Default)]
pub struct Chosen {
    pub named: Vec<Agent>,
    /// The others of a batch or of the project. Their standing decides whether an action takes them.
    pub scope: Vec<Agent>,
}

impl Selection {
    pub fn choose(&self, home: &Home) -> Result<Chosen> {
        self.choose_by(home, |target| Ok(vec![agents::look_up(home, target)?]))
    }

    fn choose_by(&self, home: &Home, look_up: impl Fn(&str) -> Result<Vec<Named>>) -> Result<Chosen> {
        let mut chosen = Chosen::default();
        if self.all {
            let project = Project::here()?;
            chosen.scope = agents::current(home)?;
            for batch in agents::batches(home)?.iter().filter(|batch| project.holds(&batch.definition.cwd)) {
                chosen.scope.extend(agents::items(home, batch)?);
            }
            chosen.scope.retain(|agent| agent.changes.is_some() && project.holds(&agent.spec.cwd));
        }
        let found = self.agents.iter().map(|target| look_up(target)).collect::<Result<Vec<_>>>()?;
        for named in found.into_iter().flatten() {
            match named {
                Named::Agent(agent) if chosen.named.iter().any(|other| other.id == agent.id) => {}
                Named::Agent(agent) => chosen.named.push(*agent),
                Named::Batch(batch) => chosen.scope.extend(agents::items(home, &batch)?),
            }
        }
        let Chosen { named, scope } = &mut chosen;
        scope.retain(|agent| agent.changes.is_some() && named.iter().all(|other| other.id != agent.id));
        Ok(chosen)
    }

    /// For a verb that only reads, and so needs no supervisor: those that are named, and those whose changes wait.
    pub fn with_waiting_changes(&self, home: &Home) -> Result<Vec<Agent>> {
        let Chosen { named, scope } = self.choose_by(home, |target| agents::look_up_with_attempts(home, target))?;
        let selected = selection::among(home, scope, LandAction::Check, false, &Default::default(), &Job::default())?;
        selected.skipped.iter().for_each(|skipped| output::tell(skipped));
        Ok([named, selected.due].concat())
    }
}

impl Chosen {
    pub fn named(agents: Vec<Agent>) -> Chosen {
        Chosen { named: agents, scope: Vec::new() }
    }

    pub fn all(&self) -> impl Iterator<Item = &Agent> {
        self.named.iter().chain(&self.scope)
    }
}
