//! A child's session file, as the last word on what it has read.

use super::events::{self, Event};
use crate::model::Message;
use std::io::{BufRead, BufReader};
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
