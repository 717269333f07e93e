//! The workspace file of formats 1 to 3, which had flags in place of a ledger. It is replayed into one.

use super::WORKTREE_BASE;
use crate::change::ledger::{Event, Hold, Judgement, Ledger, Part, Paths};
use crate::change::record::WorkspaceRecord;
use crate::change::verdict::{CommandsId, Subject};
use crate::model::{
    Agent, ByRepository, Caveat, ChangeSet, ChangesState, Check, CommitId, LandedCommit, Millis, Obstacle, Pair, Proof,
    Stage, Target, Trees, WorktreePlan,
};
use crate::os::files;
use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Earlier {
    /// What it says of the worktree is stored in the same way today.
    #[serde(flatten)]
    worktree: WorkspaceRecord,
    /// Format 2 did not store their trees.
    pub history: Vec<ChangeSet>,
    current: Option<Current>,
    verdicts: Vec<TreeVerdict>,
    applied: Option<Applied>,
    /// Format 3 ran the check in the worktree. This was set until what that wrote had been taken out again.
    before_check: Option<Value>,
    check_times: Vec<(Millis, Millis)>,
    /// Format 2 left what a set-up or check wrote in the worktree, and stored when each file was written.
    pub generated: BTreeMap<PathBuf, SystemTime>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Current {
    state: ChangesState,
    landed_at: Millis,
    held: Option<Obstacle>,
}

#[derive(Deserialize)]
struct TreeVerdict {
    trees: Trees,
    check: Check,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Applied {
    set: Option<usize>,
    files: ByRepository<Pair>,
    left_out: Paths,
    commit: Option<LandedCommit>,
    proof: EarlierProof,
    at: Millis,
    position: usize,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
enum EarlierProof {
    #[default]
    NoCheck,
    Passed {
        check: Check,
        uncovered: Vec<PathBuf>,
    },
    FailedAlready,
    Skipped,
}

impl Earlier {
    pub fn parse(stored: Value, agent: &Agent) -> serde_json::Result<Earlier> {
        if stored.get("format").is_some() {
            serde_json::from_value(stored)
        } else {
            Earlier::from_format_2(stored, agent)
        }
    }

    /// Format 1 stored only the commit that the branch was made from. None if the agent has not had a worktree yet.
    pub fn without_file(agent: &Agent, plan: &WorktreePlan) -> Result<Option<Earlier>> {
        let has_worktree = agent.worktree_path().exists();
        let stored = files::absent_is_fine(std::fs::read_to_string(agent.folder.join(WORKTREE_BASE)))?;
        // A worktree with neither file is not taken for one that is half made, which would be deleted.
        let base = stored.map(|base| CommitId::new(base.trim())).or_else(|| has_worktree.then(|| plan.head.clone()));
        let worktree = |base| WorkspaceRecord {
            format: 1,
            branch: plan.branch.clone(),
            starts: [(PathBuf::new(), base)].into(),
            stage: Stage::Ready(0),
            is_uncaptured: has_worktree,
            ..WorkspaceRecord::default()
        };
        Ok(base.map(|base| Earlier { worktree: worktree(base), ..Earlier::default() }))
    }

    /// Format 2 had one reading of the changes in place of a history, and one verdict.
    fn from_format_2(mut stored: Value, agent: &Agent) -> serde_json::Result<Earlier> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Changes {
            state: ChangesState,
            landed_at: Millis,
            #[serde(flatten)]
            set: ChangeSet,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Checked {
            has_passed: bool,
            trees: Trees,
        }
        let mut take = |key| stored.get_mut(key).map(Value::take).unwrap_or_default();
        let changes: Option<Changes> = serde_json::from_value(take("changes"))?;
        let checked: Option<Checked> = serde_json::from_value(take("checked"))?;
        let applied: Option<ByRepository<Pair>> = serde_json::from_value(take("applied"))?;
        let mut earlier: Earlier = serde_json::from_value(stored)?;
        earlier.worktree.format = 2;
        if let Some(Checked { has_passed, trees }) = checked {
            let known =
                agent.runs.iter().rev().filter_map(|run| run.check.clone()).find(|one| one.passed == has_passed);
            let command = agent.spec.check.clone().unwrap_or_default();
            let check = known.unwrap_or(Check { command, passed: has_passed, attempts: 1, ..Check::default() });
            earlier.verdicts.push(TreeVerdict { trees, check });
        }
        earlier.applied = applied.map(|files| Applied { files, ..Applied::default() });
        if let Some(Changes { state, landed_at, set }) = changes {
            let trees = earlier.verdicts.first().map(|verdict| verdict.trees.clone()).unwrap_or_default();
            earlier.history.push(ChangeSet { trees, run: agent.runs.len().saturating_sub(1), ..set });
            earlier.current = Some(Current { state, landed_at, held: None });
            if state == ChangesState::Applied {
                let applied = earlier.applied.get_or_insert_default();
                applied.set = Some(0);
                applied.at = landed_at;
            }
        }
        Ok(earlier)
    }

    /// When the check began that a crash cut short in the worktree, if one did.
    pub fn unfinished_check(&self) -> Option<Millis> {
        self.before_check.as_ref().and(self.check_times.last()).map(|(began, _)| *began)
    }

    /// It keeps its format number until `workspace/load.rs` has seen to its worktree.
    pub fn into_record(self, agent: &Agent) -> WorkspaceRecord {
        let mut ledger = Ledger::default();
        if let Some(applied) = self.applied.as_ref().filter(|applied| applied.set.is_none()) {
            ledger.apply(Event::Landed(applied.as_part(&ChangeSet::default())));
        }
        for (index, set) in self.history.iter().enumerate() {
            ledger.apply(Event::Captured(set.clone()));
            if let Some(applied) = self.applied.as_ref().filter(|applied| applied.set == Some(index)) {
                ledger.apply(Event::Landed(applied.as_part(set)));
            }
        }
        for TreeVerdict { trees, check } in self.verdicts {
            // It was not made in a clean place. With no files in its subject, it is shown, and nothing lands on it.
            let subject = Subject { commands: commands_with(agent, &check).unwrap_or_default(), ..Subject::default() };
            ledger.apply(Event::Judged(Judgement { trees, left_out: Paths::new(), subject, check }));
        }
        let events = self.current.map_or(vec![Event::Captured(ChangeSet::default())], |current| current.events(agent));
        events.into_iter().for_each(|event| ledger.apply(event));
        WorkspaceRecord { ledger, ..self.worktree }
    }
}

fn commands_with(agent: &Agent, check: &Check) -> Option<CommandsId> {
    let mut agent = agent.clone();
    agent.spec.check = Some(check.command.clone());
    CommandsId::of(&agent)
}

impl Current {
    fn events(self, agent: &Agent) -> Vec<Event> {
        let at = self.landed_at;
        let mut events = match self.state {
            ChangesState::Discarded => vec![Event::Discarded { at }],
            // They were taken back at that time.
            ChangesState::Waiting if at > 0 => vec![Event::Discarded { at }, Event::Revived { at }],
            ChangesState::Waiting | ChangesState::Applied => Vec::new(),
        };
        if let Some(obstacle) = self.held.filter(|held| !matches!(held, Obstacle::FailsAlone(_))) {
            let commands = obstacle.check().and_then(|check| commands_with(agent, check));
            events.push(Event::Held(Hold::in_files(obstacle, commands)));
        }
        events
    }
}

impl Applied {
    fn as_part(&self, set: &ChangeSet) -> Part {
        let target = match &self.commit {
            Some(commit) if self.files.is_empty() => {
                Target::Branch(commit.branch.trim_start_matches("refs/heads/").into())
            }
            Some(_) => Target::Commit,
            None => Target::Files,
        };
        let committed = self.commit.as_ref().map(|commit| [(PathBuf::new(), commit.pair.clone())].into());
        let proof = match &self.proof {
            EarlierProof::NoCheck => Proof::NoCheck,
            EarlierProof::FailedAlready | EarlierProof::Skipped => Proof::Skipped,
            EarlierProof::Passed { check, uncovered } => {
                let mut check = check.clone();
                check
                    .caveats
                    .extend((!uncovered.is_empty()).then(|| Caveat::EditedMeanwhile { files: uncovered.clone() }));
                Proof::Passed { check, files: Trees::new() }
            }
        };
        Part {
            copies: None,
            joins: Vec::new(),
            paths: &set.file_paths() - &self.left_out,
            left_out: self.left_out.clone(),
            brought: committed.unwrap_or_else(|| self.files.clone()),
            target,
            files: self.files.clone(),
            commit: self.commit.clone(),
            proof,
            at: self.at,
            position: self.position,
        }
    }
}
