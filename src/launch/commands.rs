//! An agent's `setup` and `check`. They run outside every guard, so only the user may supply them.

use super::template::Template;
use crate::home::config::Config;
use crate::home::read_text;
use crate::model::Trust;
use anyhow::{Context, Result};
use serde::Deserialize;
use std::path::Path;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, expecting = "an object")]
pub struct Commands {
    pub setup: Option<String>,
    pub check: Option<String>,
}

#[derive(Deserialize)]
struct ProjectSettings {
    offshoot: Option<Commands>,
}

impl Commands {
    /// The template's win over the project's, and those over the configuration's. An empty one turns it off.
    pub fn choose(template: &Template, config: &Config, cwd: &Path, trust: Trust, in_worktree: bool) -> Result<Self> {
        let first = |choices: &[&Option<String>]| {
            choices.iter().find_map(|&command| command.clone()).filter(|command| !command.trim().is_empty())
        };
        if !in_worktree {
            return Ok(Commands { setup: None, check: first(&[&template.check]) });
        }
        let project = if trust == Trust::Given { Commands::of_project(cwd)? } else { Commands::default() };
        Ok(Commands {
            setup: first(&[&template.setup, &project.setup, &config.setup]),
            check: first(&[&template.check, &project.check, &config.check]),
        })
    }

    fn of_project(cwd: &Path) -> Result<Commands> {
        let file = cwd.join(".pi/settings.json");
        if !file.exists() {
            return Ok(Commands::default());
        }
        let settings: Option<ProjectSettings> =
            jsonc_parser::parse_to_serde_value(&read_text(&file)?, &Default::default()).with_context(|| {
                format!("Mend {}, where offshoot.setup and offshoot.check are strings", file.display())
            })?;
        Ok(settings.and_then(|settings| settings.offshoot).unwrap_or_default())
    }
}
