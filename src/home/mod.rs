//! Where Offshoot keeps the user's files, inside Pi's agent folder.

pub mod config;
pub mod embedded;
pub mod packages;
pub mod projects;
pub mod repositories;
mod salvage;
#[cfg(test)]
mod schema;

use crate::os::{files, sweep};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

const DEFAULT_SYSTEM_PROMPT: &str = "\
You are an agent to whom another agent has handed one task. You do not see its conversation.

Do the task with your tools, and nothing beyond it.

Only your last message is passed back. Make it complete and short: what you found or changed, with file paths, and what is left.
";

#[derive(Clone, Debug)]
pub struct Home {
    pub agent_dir: PathBuf,
}

impl Home {
    /// As Pi finds it: an override, which may start with `~`, or else `~/.pi/agent`.
    pub fn locate(agent_dir: Option<&str>) -> Result<Home> {
        let named = agent_dir.filter(|dir| !dir.is_empty()).unwrap_or("~/.pi/agent");
        let agent_dir = std::path::absolute(expand(named, Path::new(""))).context("Cannot find Pi's agent folder")?;
        Ok(Home { agent_dir })
    }

    pub fn root(&self) -> PathBuf {
        self.agent_dir.join("offshoot")
    }

    pub fn legacy_root(&self) -> PathBuf {
        self.agent_dir.join("pi-codex-subagents")
    }

    /// The locks and addresses of running supervisors.
    pub fn live(&self) -> PathBuf {
        self.root().join("live")
    }

    /// What a `/btw` pane picks up as it starts.
    pub fn btw(&self) -> PathBuf {
        self.root().join("btw")
    }

    pub fn log(&self) -> PathBuf {
        self.root().join("supervisor.log")
    }

    pub fn crash_log(&self) -> PathBuf {
        self.root().join("crash.log")
    }

    /// Ours if it exists, else pi-codex-subagents'.
    pub fn existing(&self, name: &str) -> Option<PathBuf> {
        [self.root(), self.legacy_root()].into_iter().map(|root| root.join(name)).find(|path| path.exists())
    }

    /// Comes before anything that starts or ends an agent's processes.
    pub fn configure_sweeps(&self) {
        let home = self.clone();
        let keep_running = Box::new(move || config::Config::read_or_salvage(&home).keep_running);
        sweep::configure(sweep::Settings { keep_running, marks_folder: self.root().join("marks") });
    }

    pub fn prepare(&self) -> Result<()> {
        files::create_folder(&self.live())?;
        match self.existing("SYSTEM.md") {
            Some(_) => Ok(()),
            None => files::write(&self.root().join("SYSTEM.md"), DEFAULT_SYSTEM_PROMPT.as_bytes()),
        }
    }

    pub fn system_prompt(&self) -> Result<String> {
        let text = self.existing("SYSTEM.md").map(|path| read_text(&path)).transpose()?;
        // Pi would take an empty prompt as a request for its own.
        Ok(text.filter(|text| !text.trim().is_empty()).unwrap_or_else(|| DEFAULT_SYSTEM_PROMPT.into()))
    }
}

/// A path as a person writes it: absolute, from `~`, or relative to `base`.
pub fn expand(path: &str, base: &Path) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => base.join(path),
    }
    .components()
    .collect()
}

const MAX_TEXT_BYTES: u64 = 256 * 1024;

/// A text file that a person wrote, without its byte-order mark and with plain line ends.
pub fn read_text(path: &Path) -> Result<String> {
    let read = || {
        anyhow::ensure!(path.metadata()?.len() <= MAX_TEXT_BYTES, "it is over the limit of 256 KiB; shorten it");
        String::from_utf8(std::fs::read(path)?).context("it is not UTF-8 text; save it as UTF-8")
    };
    let text = read().with_context(|| path.display().to_string())?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}
