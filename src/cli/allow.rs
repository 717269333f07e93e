//! Makes paths writable for a project, once the user has said yes.

use crate::home::Home;
use crate::home::projects::{ProjectFolder, Saved};
use crate::protocol::Text;
use crate::wording::text;
use anyhow::{Context, Result};

/// Saves them beside the commands that hold in `here`, since a nearer file would hide those.
fn save(home: &Home, here: &ProjectFolder, paths: &[String]) -> Result<()> {
    let nearest = here.and_above().find(|folder| folder.file(home).exists());
    let folder = nearest.or_else(|| here.and_above().last()).unwrap_or(here.clone());
    let mut saved = folder.read(home)?.unwrap_or(Saved { project: folder.path(), ..Saved::default() });
    saved.allow(paths);
    folder.save(home, &saved)
}

pub fn for_agent(home: &Home, id: &str, paths: &[String]) -> Result<Text> {
    let agent = super::agents::named(home, id)?;
    let here = ProjectFolder::of(&agent.spec.cwd).context("Its project is gone, so nothing was saved.")?;
    save(home, &here, paths)?;
    Ok(Text { text: format!("This project's agents may write to {}, from their next run on.", text::choices(paths)) })
}
