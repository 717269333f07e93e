//! Proves commands in a scratch worktree.

use crate::home::projects::{ProjectFolder, Saved};
use crate::home::{Home, config::Config};
use crate::model::Trust;
use anyhow::{Result, bail};

pub async fn prove(_: &Home, _: &Config, _: &ProjectFolder, _: &Saved, _: Trust) -> Result<()> {
    bail!("This build has no scratch worktree to prove the commands in.")
}
