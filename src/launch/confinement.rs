//! What an agent in a worktree may write to besides the usual. No template and no call has a say in it.

use crate::confine::{self, Strength};
use crate::home::config::Config;
use crate::home::projects::{ProjectFolder, SETTINGS};
use crate::home::{Home, expand, read_text};
use crate::model::{Confinement, Spec, Trust};
use crate::os::files;
use crate::wording::confinement as wording;
use anyhow::{Context, Result};
use serde::Deserialize;
use std::path::{Path, PathBuf};

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProjectSettings {
    offshoot: Option<Paths>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Paths {
    writable: Vec<String>,
}

fn in_settings(folder: &Path) -> Result<Vec<String>> {
    let file = folder.join(SETTINGS);
    if !file.exists() {
        return Ok(Vec::new());
    }
    let settings: Option<ProjectSettings> = jsonc_parser::parse_to_serde_value(&read_text(&file)?, &Default::default())
        .with_context(|| format!("Fix {}, where offshoot.writable is a list of paths", file.display()))?;
    Ok(settings.and_then(|settings| settings.offshoot).unwrap_or_default().writable)
}

/// A blank entry would stand for all of `base`.
pub fn expand_all(paths: &[String], base: &Path) -> Vec<PathBuf> {
    paths.iter().filter(|path| !path.trim().is_empty()).map(|path| expand(path, base)).collect()
}

/// The paths of all places add up: the configuration, what is saved for the project, and a trusted project's own.
pub fn choose(home: &Home, config: &Config, spec: &Spec) -> Result<Confinement> {
    let mut writable = expand_all(&config.writable, config.base());
    for folder in ProjectFolder::of(&spec.cwd).iter().flat_map(ProjectFolder::and_above) {
        let saved = folder.read(home)?.unwrap_or_default();
        writable.extend(expand_all(&saved.writable, &folder.path()));
    }
    if spec.trust == Trust::Given {
        writable.extend(expand_all(&in_settings(&spec.cwd)?, &spec.cwd));
    }
    let guarded = vec![home.agent_dir.clone(), config.storage(home)];
    Ok(Confinement { is_off: config.confine == Some(false), writable, guarded })
}

/// What this system leaves unconfined, if anything.
pub fn shortfall() -> Option<String> {
    match confine::strength() {
        Ok(Strength::WritesAndSignals) => None,
        Ok(Strength::Writes) => Some(wording::WITHOUT_SIGNALS.to_owned()),
        Err(reason) => Some(wording::missing(reason)),
    }
}

/// Says each shortfall once, when the first agent meets it.
pub fn take_notice(home: &Home, spec: &Spec) -> Option<String> {
    if spec.worktree.is_none() || spec.is_read_only() || spec.confinement.is_off || !spec.launcher.is_empty() {
        return None;
    }
    say_once(home, shortfall()?)
}

fn say_once(home: &Home, notice: String) -> Option<String> {
    let record = home.root().join("noticed-confinement.txt");
    if std::fs::read_to_string(&record).is_ok_and(|said| said == notice) {
        return None;
    }
    // If this fails, it is only said again.
    files::write(&record, notice.as_bytes()).ok();
    Some(format!("{notice} `offshoot doctor` shows this too."))
}

#[test]
fn each_shortfall_is_said_once() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home { agent_dir: folder.path().into() };
    home.prepare().unwrap();
    let said = ["No signals.", "No signals.", "Nothing."].map(|notice| say_once(&home, notice.into()).is_some());
    assert_eq!(said, [true, false, true]);
}
