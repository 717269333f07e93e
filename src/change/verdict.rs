//! What a check has said of one subject. Only `workspace/check/` makes verdicts.

use crate::model::{Agent, Caveat, Check, Trees, derived_id};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Names the commands that judge an agent's changes, with the way in which they are run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CommandsId(String);

impl CommandsId {
    /// None for an agent that has no check.
    pub fn of(agent: &Agent) -> Option<CommandsId> {
        let spec = &agent.spec;
        let check = spec.check.as_ref()?;
        let subfolder = spec.worktree.as_ref().map(|plan| &plan.subfolder);
        let item = agent.item.as_ref().map(|item| &item.text);
        let rights = json!([spec.confinement.is_off, spec.confinement.writable]);
        let all = json!([check, spec.setup, spec.launcher, rights, subfolder, item]);
        Some(CommandsId(derived_id(&[&all.to_string()])))
    }
}

/// Names the user's ignored files that are copied for a check, as they were at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CopiesId(pub u64);

/// All that decides what a check says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub files: Trees,
    /// What the files are staged on. A check may test only what differs from it.
    pub base: Trees,
    pub commands: CommandsId,
    pub copies: CopiesId,
    /// What a quick look shows of the copies. A row goes by this, since reading them all is slow.
    #[serde(default)]
    pub glance: CopiesId,
}

impl Subject {
    /// A name for it that fits a file.
    pub fn key(&self) -> String {
        derived_id(&[&json!(self).to_string()])
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    subject: Subject,
    latest: Check,
    has_passed: bool,
    has_failed: bool,
}

impl Verdict {
    pub fn new(subject: Subject, check: Check) -> Verdict {
        Verdict { subject, has_passed: check.passed, has_failed: !check.passed, latest: check }
    }

    /// The verdict after one more run on the same subject.
    pub fn followed_by(self, check: Check) -> Verdict {
        Verdict {
            subject: self.subject,
            has_passed: self.has_passed || check.passed,
            has_failed: self.has_failed || !check.passed,
            latest: check,
        }
    }

    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    /// The latest run decides.
    pub fn is_pass(&self) -> bool {
        self.latest.passed
    }

    /// What the latest run said. A subject that has both passed and failed is flaky, and the check says so.
    pub fn check(&self) -> Check {
        let mut check = self.latest.clone();
        if self.has_passed && self.has_failed {
            check.caveats.push(Caveat::Flaky);
        }
        check
    }
}

#[test]
fn a_failure_and_a_pass_on_one_subject_are_flaky_in_either_order() {
    let run = |passed| Check { passed, ..Check::default() };
    for (first, second) in [(true, true), (false, false), (true, false), (false, true)] {
        let check = Verdict::new(Subject::default(), run(first)).followed_by(run(second)).check();
        assert_eq!(check.passed, second);
        assert_eq!(check.caveats.contains(&Caveat::Flaky), first != second);
    }
}
