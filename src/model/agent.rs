//! A named child conversation of one parent.

use super::{
    AgentAddress, AgentId, Attempt, Check, Installation, Item, KEPT, Message, Millis, Run, Spec, Standing, Status,
    UserLanding,
};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub format: u32,
    pub id: AgentId,
    pub name: String,
    /// The id of the parent's Pi session.
    pub parent: String,
    pub parent_file: Option<PathBuf>,
    /// The Pi that last ran it, for a resume from the command line.
    pub pi: Installation,
    pub spec: Spec,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<Item>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<Attempt>,
    /// Accepted messages that the child has not taken into its conversation yet.
    pub unread: Vec<Message>,
    /// Oldest first, never empty. Only the last can be unfinished.
    pub runs: Vec<Run>,
    /// Since when the user has its conversation open in a Pi of their own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taken_over_at: Option<Millis>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user_landing: Option<UserLanding>,
    /// Where the record was found. Not stored, so that storage can be moved.
    #[serde(skip)]
    pub folder: PathBuf,
    /// Read from the workspace's own file.
    #[serde(skip)]
    pub changes: Option<Standing>,
}

/// Among thousands of items, some would share six digits.
pub fn short_item_id(id: &AgentId) -> &str {
    id.get(..10).unwrap_or(id)
}

impl Agent {
    pub fn run(&self) -> &Run {
        self.runs.last().expect("an agent has a run")
    }

    pub fn run_mut(&mut self) -> &mut Run {
        self.runs.last_mut().expect("an agent has a run")
    }

    /// What it was started for. A resume does not change that.
    pub fn task(&self) -> &str {
        &self.runs[0].task
    }

    /// What it was last resumed with.
    pub fn latest_message(&self) -> Option<&str> {
        self.runs[1..].last().map(|run| run.task.as_str())
    }

    pub fn short_id(&self) -> &str {
        if self.item.is_some() { short_item_id(&self.id) } else { short_id(&self.id) }
    }

    pub fn is_active(&self) -> bool {
        self.run().end.is_none()
    }

    /// Whether it still owes its parent a result.
    pub fn is_outstanding(&self) -> bool {
        self.is_active() || self.runs.iter().any(Run::is_undelivered)
    }

    pub fn has_waiting_changes(&self) -> bool {
        self.changes.as_ref().is_some_and(Standing::is_waiting)
    }

    /// The verdict that holds now. For an agent with changes, only their standing has one.
    pub fn check(&self) -> Option<&Check> {
        match &self.changes {
            Some(standing) if !self.is_active() => standing.check(),
            _ => self.run().check.as_ref(),
        }
    }

    /// Whether it has ended without doing its task, or with work that fails the check. A question is neither. A run's
    /// failed check stands until its changes have passed, as after a fix by hand.
    pub fn has_failed(&self) -> bool {
        let run = self.run();
        if run.status() != Status::Completed || run.question().is_some() {
            return run.has_failed();
        }
        let is_this_runs = |standing: &&Standing| standing.is_waiting() || standing.run + 1 == self.runs.len();
        let latest = self.changes.as_ref().filter(is_this_runs).and_then(Standing::check).or(run.check.as_ref());
        latest.is_some_and(|check| !check.passed)
    }

    pub fn address(&self) -> AgentAddress {
        AgentAddress { parent: self.parent.clone(), id: self.id.clone(), name: self.name.clone() }
    }

    /// The agent whose changes it starts from.
    pub fn on_top_of(&self) -> Option<&AgentAddress> {
        self.spec.worktree.as_ref()?.on_top_of.as_ref()
    }

    /// Whether both are attempts at one task.
    pub fn is_rival_of(&self, other: &Agent) -> bool {
        self.attempt.as_ref().zip(other.attempt.as_ref()).is_some_and(|(one, two)| one.group_id == two.group_id)
    }

    /// Whether its run has ended, and what that left in its worktree is unknown.
    pub fn has_unreadable_changes(&self) -> bool {
        let is_at_rest = !self.is_active() && self.taken_over_at.is_none();
        is_at_rest && self.changes.as_ref().is_some_and(|changes| changes.size.is_none())
    }

    pub fn session_file(&self) -> PathBuf {
        self.folder.join("session.jsonl")
    }

    pub fn answer_file(&self, run_index: usize) -> PathBuf {
        self.folder.join(format!("answer-{}.md", run_index + 1))
    }

    pub fn worktree_path(&self) -> PathBuf {
        let plan = self.spec.worktree.as_ref();
        let place = plan.and_then(|plan| plan.place.as_ref()).unwrap_or(&self.folder);
        place.join(plan.and_then(|plan| plan.folder.as_deref()).unwrap_or("worktree"))
    }

    pub fn kept_path(&self) -> PathBuf {
        self.folder.join(KEPT)
    }

    pub fn working_folder(&self) -> PathBuf {
        match &self.spec.worktree {
            Some(worktree) => self.worktree_path().join(&worktree.subfolder).components().collect(),
            None => self.spec.cwd.clone(),
        }
    }

    pub fn cost(&self) -> f64 {
        self.runs.iter().map(|run| run.usage.cost.total).sum()
    }
}

pub fn short_id(id: &str) -> &str {
    id.get(..6).unwrap_or(id)
}
