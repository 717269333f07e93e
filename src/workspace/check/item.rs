//! A batch's items share one check when they land, unless that reads which item it is for.

use crate::model::Agent;
use crate::workspace::git::Git;
use anyhow::Result;
use std::fs;
use std::path::{Path, PathBuf};

pub const VARIABLE: &str = "OFFSHOOT_ITEM";
const LARGEST_SCRIPT: u64 = 1 << 20;

/// Whether the agent's commands, a script that they name, or any file of the project names the variable. If none does,
/// a landing's check is run without it.
pub fn is_read(agent: &Agent, user: &Git) -> Result<bool> {
    let mut lines = agent.spec.check.iter().chain(&agent.spec.setup);
    if lines.any(|line| with_scripts(line, &agent.spec.cwd).contains(VARIABLE)) {
        return Ok(true);
    }
    user.call(&["grep", "--quiet", "--untracked", "--fixed-strings", VARIABLE]).says_yes()
}

fn with_scripts(command: &str, folder: &Path) -> String {
    let is_small = |file: &PathBuf| file.metadata().is_ok_and(|found| found.is_file() && found.len() < LARGEST_SCRIPT);
    let named = command.split(|letter: char| letter.is_whitespace() || ";&|<>()'\"".contains(letter));
    let scripts = named.map(|word| folder.join(word)).filter(is_small).filter_map(|file| fs::read_to_string(file).ok());
    std::iter::once(command.to_owned()).chain(scripts).collect::<Vec<_>>().join("\n")
}
