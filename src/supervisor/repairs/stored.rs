//! A parent's landings that wait for repairs, as they are kept in its folder. They hold no environment.

use crate::change::repairs::Repairs;
use crate::model::{Actor, ApplyOptions, Millis, Trust};
use crate::os::files;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::path::Path;

const FILE: &str = "repairs.json";

/// What the request has asked for, apart from its agents.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    pub options: Option<ApplyOptions>,
    pub by: Actor,
    pub tools: Vec<String>,
    pub anchor: Option<String>,
    pub trust: Option<Trust>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stored {
    pub repairs: Repairs,
    pub terms: Terms,
    /// What the first landing has said of the agents that it passed over.
    pub skipped: Option<String>,
    /// When it last took a step.
    pub at: Millis,
}

pub fn exist(parent_folder: &Path) -> bool {
    parent_folder.join(FILE).exists()
}

pub fn read(parent_folder: &Path) -> Result<Vec<Stored>> {
    let file = parent_folder.join(FILE);
    let failure = || format!("Cannot read {}, so its repairs do not go on. Apply those changes again", file.display());
    match files::absent_is_fine(std::fs::read(&file)).with_context(failure)? {
        Some(bytes) => serde_json::from_slice(&bytes).with_context(failure),
        None => Ok(Vec::new()),
    }
}

pub fn write(parent_folder: &Path, all: &[Stored]) -> Result<()> {
    let file = parent_folder.join(FILE);
    if all.is_empty() {
        return files::absent_is_fine(std::fs::remove_file(&file))
            .map(drop)
            .context("Cannot remove the list of repairs");
    }
    files::create_folder(parent_folder)?;
    files::write(&file, &serde_json::to_vec(all)?)
}
