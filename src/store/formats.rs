//! Reads a record of any released format. An older one is brought up to date in memory, and on disk with the
//! agent's next change.

use crate::model::{Agent, FORMAT};
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const DAMAGED: &str = "it is damaged; restore it, or delete its folder";

pub fn parse(bytes: &[u8]) -> Result<Agent> {
    #[derive(serde::Deserialize)]
    struct Version {
        format: u32,
    }
    let Version { format } = serde_json::from_slice(bytes).context(DAMAGED)?;
    ensure!(format <= FORMAT, "a newer Offshoot wrote it (format {format}); update Offshoot to open it");
    let agent: Agent = match format {
        1 => serde_json::from_value(from_format_1(serde_json::from_slice(bytes)?).context(DAMAGED)?),
        _ => serde_json::from_slice(bytes),
    }
    .context(DAMAGED)?;
    ensure!(agent.runs.split_last().is_some_and(|(_, earlier)| earlier.iter().all(|run| run.end.is_some())), DAMAGED);
    Ok(Agent { format: FORMAT, ..agent })
}

/// Format 1 held causes, notes and unread messages as bare text.
fn from_format_1(mut record: Value) -> Option<Value> {
    let runs = record.get_mut("runs")?.as_array_mut()?;
    for run in runs.iter_mut() {
        for note in run.get_mut("notes")?.as_array_mut()? {
            *note = json!({ "text": note });
        }
        if let Some(cause) = run.pointer_mut("/end/cause").filter(|cause| !cause.is_null()) {
            *cause = json!({ "code": "unknown", "text": cause });
        }
    }
    let last = runs.last()?.clone();
    for (number, message) in record.get_mut("unread")?.as_array_mut()?.iter_mut().enumerate() {
        *message =
            json!({ "id": format!("unread-{number}"), "text": message, "by": last["by"], "at": last["queuedAt"] });
    }
    Some(record)
}
