//! What is said when work is accepted, and when a Pi leaves work behind.

use super::{Reader, text};
use crate::model::Agent;

#[derive(Clone, Copy)]
pub enum Accepted {
    Started,
    Steered,
    Resumed,
    /// It waits until fewer than this many run.
    Queued(usize),
}

pub fn describe(agent: &Agent, accepted: Accepted, notes: &[String], reader: Reader) -> String {
    let who = format!("{} (id {}, {})", agent.name, agent.short_id(), agent.spec.model_name());
    let mut head = match accepted {
        Accepted::Started => format!("Started {who}."),
        Accepted::Steered => format!("Sent to {who}."),
        Accepted::Resumed => format!("Resumed {who}."),
        Accepted::Queued(limit) => format!("Queued {who}: at most {limit} run at once, and it starts in its turn."),
    };
    match reader {
        Reader::Model => head += " Its result will arrive by itself.",
        Reader::Pi => {}
        Reader::Shell => head += &format!(" `offshoot tail -f {}` follows it.", agent.short_id()),
    }
    [&[head], notes].concat().join("\n")
}

pub fn name_taken(name: &str, reader: Reader) -> String {
    match reader {
        Reader::Shell => format!(
            "This project already has an agent named \"{name}\". Pick another --name, continue it with \
             `offshoot send {name}`, or remove it with `offshoot rm {name}`."
        ),
        Reader::Model | Reader::Pi => format!(
            "This session already has an agent named \"{name}\". Pick another task_name, or continue it with send_message."
        ),
    }
}

pub fn farewell(names: &[&String], work_on: bool) -> String {
    match (text::choices(names), work_on) {
        _ if names.is_empty() => String::new(),
        (names, true) => format!("Still working: {names}. `offshoot list` shows how far."),
        (names, false) => format!("Interrupted: {names}. To resume, reopen the session and use /subagents."),
    }
}
