//! The words that all texts about changes share: lists of files, and how each reader asks for an action.

use super::{Reader, text};
use crate::model::{Agent, LandAction};
use std::path::{Path, PathBuf};

/// A name on one line, whatever is in it.
pub fn name(path: &Path) -> String {
    text::plain_line(&path.to_string_lossy())
}

pub fn list(paths: &[PathBuf]) -> String {
    text::file_list(&paths.iter().map(|path| name(path)).collect::<Vec<_>>(), Path::new(""))
}

pub fn count(files: usize) -> String {
    format!("{files} file{}", if files == 1 { "" } else { "s" })
}

pub fn step(action: LandAction, agent: &Agent, reader: Reader) -> String {
    let (verb, key) = match action {
        LandAction::Apply => ("apply", 'a'),
        LandAction::Undo => ("apply --undo", 'u'),
        LandAction::Resolve => ("resolve", 'r'),
        LandAction::Discard => ("discard", 'x'),
        LandAction::Check => ("check", 'T'),
    };
    match reader {
        Reader::Model if action == LandAction::Undo => "agent_changes \"undo\"".into(),
        Reader::Model if action != LandAction::Check => format!("agent_changes \"{verb}\""),
        Reader::Pi => format!("`{key}` in /subagents"),
        _ => format!("`offshoot {verb} {}`", agent.short_id()),
    }
}

pub fn diff_step(agent: &Agent, reader: Reader) -> String {
    match reader {
        Reader::Model => "agent_changes \"diff\"".into(),
        Reader::Pi => "`v` in /subagents".into(),
        Reader::Shell => format!("`offshoot diff {}`", agent.short_id()),
    }
}
