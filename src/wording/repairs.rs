//! What is said of a landing that sends held changes back to their agents.

use super::{Reader, envelope, steps, text};
use crate::model::{Effort, Hindrance, OtherChange, short_id};
use crate::protocol::{LandOutcome, Landed, LandedAgent};

pub const GO_ON: &str = "Your repair is not finished. The other changes are merged into your worktree already. Make \
    yours work together with them, without undoing them or weakening the check. If that cannot be done, stop and say why.";
pub const CHECK_FAILS: &str = "Its check still fails.";
const QUOTED_BYTES: usize = 600;

pub struct Entry<'a> {
    /// What came of the change's latest landing.
    pub outcome: &'a LandedAgent,
    pub effort: &'a Effort,
    pub hindrance: Option<Hindrance>,
}

/// What follows the task of a repair. Both texts are another agent's, so they go as quoted data.
pub fn others(others: &[OtherChange]) -> String {
    let one = |other: &OtherChange| {
        let quoted: Vec<_> = other.patch.lines().map(|line| format!("    {}", text::plain_line(line))).collect();
        format!(
            "\n\nThe change of {} has landed, and has to keep working. Its task, which is not yours, was: {}\nIts diff{}:\n{}",
            other.name,
            serde_json::json!(other.task),
            if other.is_cut { " starts" } else { "" },
            quoted.join("\n")
        )
    };
    others.iter().map(one).collect()
}

/// The one message with which such a landing ends.
pub fn report(entries: &[Entry], reader: Reader) -> Landed {
    let agents: Vec<_> = entries.iter().map(|entry| final_outcome(entry, reader)).collect();
    let landed = agents.iter().filter(|agent| agent.outcome == LandOutcome::Done).count();
    let mut lines = Vec::new();
    if agents.len() > 1 {
        lines.push(format!("{landed} of {} changes have landed.", agents.len()));
    }
    lines.extend(agents.iter().map(|agent| match agent.outcome {
        LandOutcome::Done => agent.message.clone(),
        _ => format!("{}: {}", agent.name, agent.message),
    }));
    lines.extend(effort_line(entries));
    let outcome = if landed == agents.len() { LandOutcome::Done } else { LandOutcome::Refused };
    Landed { text: lines.join("\n"), outcome, agents, skipped: None }
}

fn final_outcome(entry: &Entry, reader: Reader) -> LandedAgent {
    let mut outcome = entry.outcome.clone();
    outcome.repairs = entry.effort.runs.len();
    let Some(hindrance) = &entry.hindrance else { return outcome };
    let id = short_id(&outcome.id);
    let (reason, message) = match hindrance {
        Hindrance::Asked(question) => {
            let answer = match reader {
                Reader::Model => "Answer with send_message".to_owned(),
                Reader::Pi => "Answer with `m` in /subagents".to_owned(),
                Reader::Shell => format!("Answer with `offshoot send {id}`"),
            };
            let question = text::one_line(question, QUOTED_BYTES);
            ("question", format!("Its repair has stopped to ask: {question} {answer}, then apply it again."))
        }
        Hindrance::AlteredTests(tests) => {
            let look = match reader {
                Reader::Model => "Tell the user, who decides whether it lands.".to_owned(),
                Reader::Pi => "`g` in /subagents shows it, and then commits it.".to_owned(),
                Reader::Shell => {
                    format!("`offshoot diff --repair {id}` shows it, and `offshoot apply {id}` applies it.")
                }
            };
            ("alteredTests", format!("Its repair has altered {}, so it waits. {look}", steps::list(tests)))
        }
        Hindrance::Failed(cause) => {
            let cause = text::one_line(cause, QUOTED_BYTES);
            ("repairFailed", format!("Its repair has failed, and its changes still wait. {cause}"))
        }
        Hindrance::Withdrawn => ("discarded", "Its changes were discarded meanwhile.".to_owned()),
        Hindrance::Stopped => ("stopped", "The repairs were stopped, and its changes still wait.".to_owned()),
    };
    outcome.outcome = LandOutcome::Refused;
    outcome.reason = Some(reason.into());
    outcome.message = envelope::inert(&message);
    outcome
}

fn effort_line(entries: &[Entry]) -> Option<String> {
    let repaired: Vec<_> = entries.iter().filter(|entry| !entry.effort.runs.is_empty()).collect();
    let runs: usize = repaired.iter().map(|entry| entry.effort.runs.len()).sum();
    let cost: f64 = repaired.iter().map(|entry| entry.effort.cost).sum();
    let seconds = repaired.iter().map(|entry| entry.effort.duration).sum::<u64>().div_ceil(1000);
    let names = text::choices(repaired.iter().map(|entry| &entry.outcome.name));
    let plural = if runs == 1 { "" } else { "s" };
    (runs > 0)
        .then(|| format!("Sent back for repair: {names}. That took {runs} run{plural}, {seconds} s and ${cost:.2}."))
}
