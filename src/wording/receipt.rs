//! What is said when work is accepted, and when a Pi leaves work behind.

use super::{Reader, text};
use crate::model::{Agent, ParentKind};
use crate::protocol::Env;

#[derive(Clone, Copy)]
pub enum Accepted {
    Started,
    Steered,
    Resumed,
    /// It waits until fewer than this many run.
    Queued(usize),
    /// It waits for the agent whose changes it starts from.
    AfterFirst,
}

pub fn describe(agent: &Agent, accepted: Accepted, notes: &[String], reader: Reader) -> String {
    let who = format!("{} (id {}, {})", agent.name, agent.short_id(), agent.spec.model_name());
    let mut head = match accepted {
        Accepted::Started => format!("Started {who}."),
        Accepted::Steered => format!("Sent to {who}."),
        Accepted::Resumed => format!("Resumed {who}."),
        Accepted::Queued(limit) => format!("Queued {who}: at most {limit} run at once, and it starts in its turn."),
        Accepted::AfterFirst => {
            format!("Queued {who}: it starts when {} has finished.", agent.on_top_of().map_or("", |first| &first.name))
        }
    };
    match reader {
        Reader::Model => head += " Its result will arrive by itself.",
        Reader::Pi => {}
        Reader::Shell => head += &format!(" `offshoot tail -f {}` follows it.", agent.short_id()),
    }
    [&[head], notes].concat().join("\n")
}

/// For a run whose environment lacks values of the flags that the agent was started with.
pub fn lost_flags(agent: &Agent, env: &Env) -> Option<String> {
    let lost = agent.spec.extension_flags.iter().filter(|flag| env.whole_flag(flag).is_none());
    let names: Vec<_> = lost.map(|flag| flag.trim_end_matches('=')).collect();
    (!names.is_empty()).then(|| {
        format!(
            "Warning: its extensions go without {}, since the values of flags are not stored. If they need that, stop \
             it, and resume it from a Pi that was started with the same flags.",
            text::choices(names)
        )
    })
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

/// Why `offshoot rm` keeps an agent.
pub fn not_removable(agent: &Agent) -> String {
    let (name, id) = (&agent.name, agent.short_id());
    if agent.is_active() {
        format!("{name} has a run under way. Stop it first, with `offshoot stop {id}`.")
    } else if agent.has_waiting_changes() {
        format!("{name} has changes. `offshoot diff {id}` shows them. Apply or discard them first, or add --force.")
    } else if agent.worktree_path().exists() {
        format!(
            "{name} still has its worktree, {}. Discard that first, or add --force.",
            agent.worktree_path().display()
        )
    } else if ParentKind::of(&agent.parent) == ParentKind::Pi {
        format!("The result of {name} has not reached its Pi. Open that session, or add --force.")
    } else {
        format!("Nobody has read the result of {name}. `offshoot wait {id}` prints it; --force deletes it.")
    }
}

pub fn farewell(names: &[&String], work_on: bool) -> String {
    match (text::choices(names), work_on) {
        _ if names.is_empty() => String::new(),
        (names, true) => format!("Still working: {names}. `offshoot list` shows how far."),
        (names, false) => format!("Interrupted: {names}. To resume, reopen the session and use /subagents."),
    }
}
