//! What a child has streamed but not yet written to its session file, kept so that a viewer can join mid-stream.

use super::events::Event;
use serde_json::value::RawValue;
use std::collections::BTreeMap;

/// Past this, more deltas of one block are forwarded but not kept.
const KEPT_BLOCK_BYTES: usize = 8 << 20;

#[derive(Default)]
struct Block {
    /// The event that opened it, or the one that closed it.
    event: String,
    delta_type: String,
    deltas: String,
    is_text: bool,
}

#[derive(Default)]
pub struct InFlight {
    message_start: Option<String>,
    blocks: BTreeMap<u64, Block>,
    /// By call id: its latest update, or its end.
    tools: BTreeMap<String, String>,
}

impl InFlight {
    pub fn observe(&mut self, event: &Event, line: &str) {
        match event.kind.as_str() {
            "message_start" if event.message.key("role").text() == "assistant" => {
                self.message_start = Some(line.into())
            }
            "message_update" => {
                let update = event.assistant_message_event;
                let (kind, Some(index)) = (update.key("type").text(), update.key("contentIndex").get()) else { return };
                let block = self.blocks.entry(index).or_default();
                block.is_text = kind.starts_with("text");
                if !kind.ends_with("_delta") {
                    block.event = line.into();
                } else if block.deltas.len() < KEPT_BLOCK_BYTES {
                    block.deltas += &update.key("delta").text();
                    block.delta_type = kind;
                }
            }
            "message_end" if event.message.key("role").text() == "assistant" => *self = InFlight::default(),
            "turn_end" => *self = InFlight::default(),
            // Not their start: a viewer would count the tool's elapsed time from the moment that it joined.
            "tool_execution_update" | "tool_execution_end" => {
                drop(self.tools.insert(event.tool_call_id.text(), line.into()))
            }
            _ => {}
        }
    }

    /// The text of the response that is being streamed.
    pub fn text(&self) -> String {
        let texts: Vec<_> =
            self.blocks.values().filter(|block| block.is_text).map(|block| block.deltas.as_str()).collect();
        texts.join("\n")
    }

    /// The fewest events that bring a new viewer to where an old one is.
    pub fn replay(&self) -> Vec<Box<RawValue>> {
        let mut lines: Vec<String> = self.message_start.iter().cloned().collect();
        for (index, block) in &self.blocks {
            lines.push(block.event.clone());
            let opened = super::events::Field::parse(&block.event).key("assistantMessageEvent").key("type").text();
            if opened.ends_with("_start") && !block.deltas.is_empty() {
                let delta =
                    serde_json::json!({ "type": block.delta_type, "contentIndex": index, "delta": block.deltas });
                lines.push(serde_json::json!({ "type": "message_update", "assistantMessageEvent": delta }).to_string());
            }
        }
        lines.extend(self.tools.values().cloned());
        // A block whose opening was never seen has an empty event, which is not JSON.
        lines.into_iter().filter_map(|line| RawValue::from_string(line).ok()).collect()
    }
}
