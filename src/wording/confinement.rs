//! What confinement has denied, and the way out.

use super::{Reader, text};
use crate::model::{Denial, Note};
use std::path::Path;

/// As a person writes it in the configuration.
pub fn from_home(path: &Path) -> String {
    let in_home = std::env::home_dir().and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
    in_home.as_deref().unwrap_or(path).display().to_string()
}

pub fn remedies(denials: &[Denial]) -> Vec<String> {
    denials.iter().filter_map(Denial::remedy).map(from_home).collect()
}

pub fn remedies_in(notes: &[Note]) -> Vec<String> {
    let of_note = |note: &Note| match note {
        Note::Denied(denials) => remedies(denials),
        _ => Vec::new(),
    };
    notes.iter().flat_map(of_note).collect()
}

fn attempts(denials: &[Denial]) -> String {
    let attempt = |denial: &Denial| match denial {
        Denial::Write { path, .. } => format!("a write to {}", text::plain_line(&from_home(path))),
        Denial::Signal => "a signal to a process that is not its own".to_owned(),
    };
    text::choices(denials.iter().map(attempt))
}

/// Follows the output of the agent's command. With no denials, the command has only complained of a lack of rights.
pub fn to_agent(denials: &[Denial], worktree: &Path, temporary: &Path) -> String {
    let finding = match denials {
        [] => "Offshoot's confinement may be the cause.".to_owned(),
        denials => format!("Offshoot denied {}.", attempts(denials)),
    };
    format!(
        "{finding} You can write only in {}, in {} and in package caches, and signal only processes that you started. \
         Do not work around that. If the task needs more, say so in your report: only the user can allow it.",
        worktree.display(),
        temporary.display()
    )
}

/// For a result, and for the output of a set-up or check. Only a result in Pi has a key.
pub fn denied(denials: &[Denial], reader: Reader) -> String {
    let finding = format!("Confinement denied {}.", attempts(denials));
    let remedies = remedies(denials);
    if remedies.is_empty() {
        return finding;
    }
    let setting = format!("\"writable\": {} to Offshoot's config.json", serde_json::json!(remedies));
    match reader {
        Reader::Model => format!("{finding} If that is needed, only the user can allow it, by adding {setting}."),
        Reader::Pi => format!("{finding} To allow it, press w in /subagents, or add {setting}."),
        Reader::Shell => format!("{finding} To allow it, add {setting}."),
    }
}

pub fn missing(reason: &str) -> String {
    format!("The commands of agents in worktrees are not confined, since {reason}. They can change any file of yours.")
}

pub const WITHOUT_SIGNALS: &str = "The commands of agents in worktrees cannot write to your files, but can still end \
    your processes. Confining that needs Linux 6.12.";
