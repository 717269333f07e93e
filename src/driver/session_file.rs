//! A child's session file, as the last word on what it has read and on what the user has done in it.

use super::events::{self, Event};
use crate::model::{Cause, Message, Millis, Usage};
use crate::os::files;
use anyhow::{Context, Result};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

/// The ids of those messages that the session holds, although nobody saw the child take them. What cannot be read
/// counts as not taken, and is sent again.
pub fn taken(session: &Path, mut messages: Vec<Message>) -> Vec<String> {
    let mut ids = Vec::new();
    let Some(file) = std::fs::File::open(session).ok().filter(|_| !messages.is_empty()) else { return ids };
    for line in BufReader::new(file).lines().map_while(Result::ok) {
        let said = serde_json::from_str::<Event>(&line).ok().and_then(|entry| entry.message.get::<events::Message>());
        let Some(said) = said.filter(|said| said.role == "user") else { continue };
        let (text, at) = (said.text(), said.timestamp.or_default::<u64>());
        if let Some(index) = messages.iter().position(|message| message.at <= at && message.text.trim() == text.trim())
        {
            ids.push(messages.remove(index).id);
        }
    }
    ids
}

/// Pi runs in the folder that the session's first line names, and an agent's worktree moves with its store.
pub fn follow_move(session: &Path, folder: &Path) -> Result<()> {
    let failure = || format!("Cannot read {}", session.display());
    let Some(file) = files::absent_is_fine(std::fs::File::open(session)).with_context(failure)? else { return Ok(()) };
    let (mut entries, mut line, folder) = (BufReader::new(file), Vec::new(), serde_json::to_value(folder)?);
    entries.read_until(b'\n', &mut line).with_context(failure)?;
    // Pi reports a session that is damaged.
    let Ok(mut header) = serde_json::from_slice::<serde_json::Map<_, _>>(&line) else { return Ok(()) };
    if header.insert("cwd".into(), folder.clone()).is_none_or(|earlier| earlier == folder) {
        return Ok(());
    }
    files::write_from(session, (serde_json::to_string(&header)? + "\n").as_bytes().chain(entries))
}

/// A stretch of a conversation.
#[derive(Default)]
pub struct Exchange {
    /// By the user.
    pub said: Vec<String>,
    /// The last response's text.
    pub answer: String,
    /// Set if it does not end with a finished response.
    pub cause: Option<Cause>,
    pub usage: Usage,
    pub last_at: Millis,
}

pub fn since(session: &Path, start: Millis) -> Result<Exchange> {
    let failure = || format!("Cannot read {}", session.display());
    let mut exchange = Exchange::default();
    let Some(file) = files::absent_is_fine(std::fs::File::open(session)).with_context(failure)? else {
        return Ok(exchange);
    };
    for line in BufReader::new(file).split(b'\n') {
        let line = line.with_context(failure)?;
        let message =
            serde_json::from_slice::<Event>(&line).ok().and_then(|entry| entry.message.get::<events::Message>());
        let Some(message) = message.filter(|message| message.timestamp.or_default::<Millis>() >= start) else {
            continue;
        };
        exchange.last_at = message.timestamp.or_default();
        exchange.usage += message.usage().unwrap_or_default();
        if message.role == "user" {
            exchange.said.push(message.text());
            (exchange.answer, exchange.cause) = (String::new(), Some(Cause::StoppedByUser));
        } else if message.role == "assistant" {
            exchange.answer = message.text();
            exchange.cause = match message.stop_reason.text().as_str() {
                "stop" | "length" => None,
                "error" => Some(Cause::ModelFailed { error: message.error_message.text() }),
                _ => Some(Cause::StoppedByUser),
            };
        }
    }
    Ok(exchange)
}
