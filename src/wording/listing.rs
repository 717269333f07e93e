//! The list of agents that the model gets.

use super::text::{self, CAP, Size};
use super::{Reader, cause, check, workspace};
use crate::model::Agent;

pub fn own_line(agent: &Agent, activity: &str) -> String {
    let run = agent.run();
    let cause = run.end.as_ref().and_then(|end| cause::describe(agent, end, Some(Reader::Model)));
    let taken_over = agent.taken_over_at.map(|_| "taken over by the user");
    let detail = text::one_line(taken_over.or(cause.as_deref()).unwrap_or(activity), 120);
    let detail = if detail.is_empty() { detail } else { format!(" ({detail})") };
    let (status, cost, task) = (run.status().word(), agent.cost(), text::one_line(agent.task(), 80));
    let facts = if agent.is_active() { Vec::new() } else { facts_of(agent) };
    let facts: String = facts.iter().map(|fact| format!(", {fact}")).collect();
    format!("{} (id {}): {status}{detail}{facts}, ${cost:.2}. Task: {task}", agent.name, agent.short_id())
}

/// What "completed" does not say.
fn facts_of(agent: &Agent) -> Vec<String> {
    let question = agent.run().question().map(|_| "waits for an answer".to_owned());
    let verdict = agent.check().map(|verdict| format!("check {}", check::brief(verdict)));
    let changes = agent.changes.as_ref().map(|changes| format!("changes {}", workspace::brief(changes)));
    question.into_iter().chain(verdict).chain(changes).collect()
}

pub fn foreign_line(agent: &Agent) -> String {
    format!("{}: {}, in the session {} (read-only)", agent.name, agent.run().status().word(), agent.parent)
}

/// What waits for the user in a project.
pub fn waiting(changes: usize, questions: usize) -> Option<String> {
    let counted = |(count, noun): (usize, &str)| match count {
        0 => None,
        1 => Some(format!("1 {noun}")),
        _ => Some(format!("{count} {noun}s")),
    };
    let what: Vec<_> = [(changes, "change"), (questions, "question")].into_iter().filter_map(counted).collect();
    let verb = if changes + questions == 1 { "waits" } else { "wait" };
    (!what.is_empty()).then(|| format!("{} {verb} in this project. See /subagents.", what.join(" and ")))
}

pub fn describe(agents: Vec<String>, warnings: Vec<String>) -> String {
    let count = agents.len();
    let lines = [if count == 0 { vec!["No agents.".to_owned()] } else { agents }, warnings].concat();
    let all = text::plain(&lines.join("\n"));
    match text::head(&all, Size { bytes: CAP.bytes - 100, lines: CAP.lines - 1 }) {
        kept if kept.len() < all.len() => {
            format!("{kept}\n[Cut: there are {count} agents. Narrow the list with path_prefix.]")
        }
        _ => all,
    }
}
