//! What the user has noted while reading a diff. The Control Tower writes it, also while the agent works.

use crate::change::ledger::Paths;
use crate::os::files;
use anyhow::{Context, Result};
use serde::Deserialize;
use std::path::Path;

pub const FILE: &str = "review.json";
/// The lines that the user has left out. Only `workspace/hunks/` writes it.
pub const CUTS: &str = "left-out.json";

/// The files that the user has left out. They stay out of every landing that does not name them.
pub fn left_out(folder: &Path) -> Result<Paths> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Review {
        #[serde(default)]
        left_out: Paths,
    }
    let file = folder.join(FILE);
    let read = || -> Result<Paths> {
        let Some(json) = files::absent_is_fine(std::fs::read(&file))? else { return Ok(Paths::new()) };
        Ok(serde_json::from_slice::<Review>(&json)?.left_out)
    };
    read().with_context(|| format!("Your review in {} cannot be read. Fix or delete that file", file.display()))
}
