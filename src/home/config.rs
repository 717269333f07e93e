//! `config.json`. The doc comments on its keys become `config.schema.json`.

use super::projects::Commands;
use super::salvage::Salvaged;
use super::{Home, expand, read_text};
use crate::model::{LimitOverrides, RunLimits, Slots, WorktreeFrom};
use crate::protocol::{Activity, Viewer};
use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::Value;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

/// Offshoot's configuration.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
pub struct Config {
    /// Where agents are stored: absolute, from ~, or relative to this file. Default: runs/ in Offshoot's home.
    storage_dir: Option<String>,
    /// Days after which a settled agent is removed; 0 keeps all. Default: 7.
    retention_days: Option<Amount>,
    /// What a fresh agent loads when its template does not say.
    pub defaults: Defaults,
    /// More folders of templates.
    template_dirs: Vec<String>,
    /// Whether worker, explore and reviewer are offered. Default: true.
    built_in_templates: Option<bool>,
    limits: Limits,
    pub worktree: Worktrees,
    /// A shell command that runs once in each new worktree, such as npm ci.
    setup: Option<String>,
    /// A shell command that judges the work of each worktree agent, such as npm test.
    check: Option<String>,
    /// Whether an apply checks the merged result before it writes. Default: true.
    check_merged: Option<bool>,
    /// Whether the changes of finished agents are checked together before anyone asks. Default: true.
    check_in_background: Option<bool>,
    /// A shell command that runs once in a worktree before it is removed, such as docker compose down.
    teardown: Option<String>,
    /// What quitting Pi does to runs. Default: interrupt.
    pub on_quit: OnQuit,
    /// Programs that stay up when the agent that started them ends, such as vite or npm run dev.
    pub keep_running: Vec<String>,
    /// How active agents are shown. Default: rail.
    pub activity: Activity,
    /// Where transcripts and /subagents open. Default: overlay.
    pub viewer: Viewer,
    /// Whether the terminal calls you back when agents need you or have finished. Default: true.
    pub notify: Option<bool>,
    pub btw: Btw,
    /// Whether commands in a worktree are kept from your other files and processes. Default: true.
    pub confine: Option<bool>,
    /// More paths that commands in a worktree may write to: absolute, from ~, or relative to this file.
    pub writable: Vec<String>,
    /// A command prefix for every child, such as a sandbox.
    pub launcher: Vec<String>,
    /// A process for each agent, or one worker for all that need none. Default: process, but shared for explore.
    pub isolation: Option<Isolation>,
    #[serde(skip)]
    pub file: Option<PathBuf>,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
pub struct Defaults {
    /// Names or paths.
    pub skills: Vec<String>,
    /// Paths, or npm packages that Pi has installed.
    pub extensions: Vec<String>,
    /// Whether AGENTS.md and CLAUDE.md are loaded.
    pub context_files: bool,
    /// What an agent gets of the parent's own set-up: true, or some of context, skills, extensions and mcp.
    pub inherit: Inherit,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected true, false, or a list of context, skills, extensions and mcp")]
pub enum Inherit {
    All(bool),
    Parts(Vec<Part>),
}

impl Default for Inherit {
    fn default() -> Inherit {
        Inherit::All(false)
    }
}

impl Inherit {
    pub fn includes(&self, part: Part) -> bool {
        match self {
            Inherit::All(all) => *all,
            Inherit::Parts(parts) => parts.contains(&part),
        }
    }
}

/// A part of the parent's set-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Context,
    Skills,
    Extensions,
    Mcp,
}

impl Part {
    pub const ALL: [Part; 4] = [Part::Context, Part::Skills, Part::Extensions, Part::Mcp];
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
struct Limits {
    /// Fresh agents that run at once for one session. Default: 16.
    concurrent_agents: Option<NonZeroUsize>,
    /// Forks that run at once for one session. Default: 4.
    concurrent_forks: Option<NonZeroUsize>,
    /// Checks that run at once, across all sessions. Default: the number of cores, but at least 4.
    concurrent_checks: Option<NonZeroUsize>,
    /// The longest check, and the longest set-up for one; 0 is no limit. Default: 900.
    check_seconds: Option<Amount>,
    /// The longest run; 0 is no limit. Default: 1800.
    wall_clock_seconds: Option<Amount>,
    /// The longest silence of the model; 0 is no limit. Default: 30 past Pi's own timeout, so usually 330.
    inactivity_seconds: Option<Amount>,
    /// The longest start of a child without a launcher; 0 is no limit. Default: 60.
    startup_seconds: Option<Amount>,
    /// The cost in dollars past which a run is interrupted; 0 is no limit. Default: 0.
    cost_usd: Option<Amount>,
    /// The most responses of the model in a run; 0 is no limit. Default: 0.
    turns: Option<u32>,
    /// How often a failed check goes back to the agent. Default: 3.
    check_attempts: Option<u32>,
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, expecting = "an object")]
pub struct Worktrees {
    /// What a new worktree starts from. Default: head.
    pub from: WorktreeFrom,
    /// Where each project's folder of worktrees goes: absolute, from ~, or relative to this file. Default: beside the checkout.
    dir: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, expecting = "an object")]
pub struct Btw {
    /// The pane hosts to try, in order. Default: all four, the innermost first.
    pub hosts: Option<Vec<PaneHost>>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum PaneHost {
    Herdr,
    Rex,
    Tmux,
    Zellij,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum OnQuit {
    #[default]
    Interrupt,
    Keep,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Isolation {
    Process,
    Shared,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline, extend("minimum" = 0)))]
#[serde(try_from = "f64")]
struct Amount(f64);

impl TryFrom<f64> for Amount {
    type Error = &'static str;
    fn try_from(number: f64) -> Result<Amount, Self::Error> {
        if number >= 0.0 { Ok(Amount(number)) } else { Err("expected 0 or more") }
    }
}

fn or(amount: Option<Amount>, default: f64) -> f64 {
    amount.map_or(default, |amount| amount.0)
}

impl Config {
    pub fn read(home: &Home) -> Result<Config> {
        let Some(file) = home.existing("config.json") else { return Ok(Config::default()) };
        let name = file.display().to_string();
        let mut config = Config::parse(&read_text(&file)?).with_context(|| format!("Fix {name}"))?;
        config.warnings =
            config.warnings.iter().map(|key| format!("{name}: the key {key} is unknown, and ignored.")).collect();
        Ok(Config { file: Some(file), ..config })
    }

    /// The defaults, with what stored work depends on, as far as that can be read from a file that `read` refuses.
    pub fn salvage(home: &Home) -> Config {
        let file = home.existing("config.json");
        let bytes = file.as_ref().and_then(|file| std::fs::read(file).ok()).unwrap_or_default();
        let salvaged = Salvaged::of(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'));
        Config {
            storage_dir: salvaged.get("storageDir"),
            on_quit: salvaged.get("onQuit").unwrap_or_default(),
            keep_running: salvaged.get("keepRunning").unwrap_or_default(),
            limits: Limits {
                concurrent_agents: salvaged.get("concurrentAgents"),
                concurrent_forks: salvaged.get("concurrentForks"),
                ..Limits::default()
            },
            file,
            ..Config::default()
        }
    }

    /// For all but starting a run, which a slip in the file must not hinder. Whoever starts one reports it.
    pub fn read_or_salvage(home: &Home) -> Config {
        Config::read(home).unwrap_or_else(|_| Config::salvage(home))
    }

    /// Leaves the unknown keys in `warnings`.
    fn parse(text: &str) -> Result<Config> {
        let mut value: Value = jsonc_parser::parse_to_serde_value(text, &Default::default())?;
        if value.is_null() {
            return Ok(Config::default());
        }
        ensure!(value.is_object(), "it must hold one JSON object");
        drop_unset(&mut value);
        let mut unknown = Vec::new();
        let mut note = |key: serde_ignored::Path| unknown.push(key.to_string());
        let config: Config = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(value, &mut note))
            .map_err(|error| anyhow!("{} has a wrong value: {}", error.path(), in_plain_words(error.inner())))?;
        Ok(Config { warnings: unknown, ..config })
    }

    /// The folder against which its relative paths resolve.
    pub fn base(&self) -> &Path {
        self.file.as_deref().and_then(Path::parent).unwrap_or(Path::new(""))
    }

    pub fn storage(&self, home: &Home) -> PathBuf {
        let named = self.storage_dir.as_deref().map(str::trim).filter(|dir| !dir.is_empty());
        named.map_or_else(|| home.root().join("runs"), |dir| expand(dir, self.base()))
    }

    pub fn worktree_dir(&self) -> Option<PathBuf> {
        self.worktree.dir.as_deref().map(str::trim).filter(|dir| !dir.is_empty()).map(|dir| expand(dir, self.base()))
    }

    pub fn commands(&self) -> Commands {
        Commands { setup: self.setup.clone(), check: self.check.clone(), teardown: self.teardown.clone() }
    }

    pub fn template_dirs(&self) -> impl Iterator<Item = PathBuf> {
        self.template_dirs.iter().map(|dir| expand(dir, self.base()))
    }

    pub fn has_built_in_templates(&self) -> bool {
        self.built_in_templates.unwrap_or(true)
    }

    pub fn checks_in_background(&self) -> bool {
        self.checks_merged() && self.check_in_background.unwrap_or(true)
    }

    pub fn checks_merged(&self) -> bool {
        self.check_merged.unwrap_or(true)
    }

    pub fn concurrent_checks(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        self.limits.concurrent_checks.map_or_else(|| cores().max(4), usize::from)
    }

    pub fn check_seconds(&self) -> f64 {
        or(self.limits.check_seconds, 900.0)
    }

    pub fn retention_days(&self) -> f64 {
        or(self.retention_days, 7.0)
    }

    pub fn slots(&self) -> Slots {
        let Limits { concurrent_agents, concurrent_forks, .. } = self.limits;
        Slots { agents: concurrent_agents.map_or(16, usize::from), forks: concurrent_forks.map_or(4, usize::from) }
    }

    pub fn sets_inactivity(&self) -> bool {
        self.limits.inactivity_seconds.is_some()
    }

    pub fn run_limits(&self, overrides: LimitOverrides) -> RunLimits {
        RunLimits {
            wall_clock_seconds: overrides.wall_clock_seconds.unwrap_or(or(self.limits.wall_clock_seconds, 1800.0)),
            inactivity_seconds: overrides.inactivity_seconds.unwrap_or(or(self.limits.inactivity_seconds, 300.0)),
            startup_seconds: or(self.limits.startup_seconds, 60.0),
            cost_usd: overrides.cost_usd.unwrap_or(or(self.limits.cost_usd, 0.0)),
            turns: overrides.turns.or(self.limits.turns).unwrap_or(0),
            check_attempts: self.limits.check_attempts.unwrap_or(3),
        }
    }
}

fn in_plain_words(error: &serde_json::Error) -> String {
    let words = [
        ("expected f64", "expected a number"),
        ("expected a nonzero usize", "expected a whole number, 1 or more"),
        ("expected u32", "expected a whole number, 0 or more"),
        ("expected a sequence", "expected a list"),
        ("unknown variant", "got"),
        ("invalid type:", "got"),
        ("invalid value:", "got"),
    ];
    words.iter().fold(error.to_string(), |text, (rust, plain)| text.replace(rust, plain))
}

fn drop_unset(value: &mut Value) {
    if let Value::Object(map) = value {
        map.retain(|key, value| !value.is_null() && key != "$schema");
        map.values_mut().for_each(drop_unset);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_commas_nulls_and_unknown_keys_do_no_harm() {
        let text = r#"{ "$schema": "x", /* a */ "retentionDays": 2, "defaults": null, "limits": {"speed": 1,}, // b
            }"#;
        let config = Config::parse(text).unwrap();
        assert_eq!((config.retention_days(), config.warnings), (2.0, vec!["limits.speed".to_owned()]));
        assert_eq!(Config::parse("// nothing yet\n").unwrap().retention_days(), 7.0);
    }

    #[test]
    fn what_stored_work_needs_is_salvaged_from_a_broken_file() {
        let kept = r#""storageDir": "/kept", onQuit: "keep", "limits": {"concurrentAgents": 2, "concurrentForks": 0}"#;
        for fault in [
            r#""viewer": 7,"#,
            r#""viewer": "open,"#,
            "@@ oops",
            "}}",
            r#"/* "storageDir": "/old"
            */ "a": [,"#,
            r#""other": {"storageDir": "/nested"}, "viewer" 1"#,
        ] {
            let folder = tempfile::tempdir().unwrap();
            let home = Home { agent_dir: folder.path().into() };
            std::fs::create_dir(home.root()).unwrap();
            std::fs::write(home.root().join("config.json"), format!("{{\n{fault}\n{kept}\n}}")).unwrap();
            assert!(Config::read(&home).is_err(), "{fault}");
            let config = Config::salvage(&home);
            let Slots { agents, forks } = config.slots();
            assert_eq!(
                (config.storage(&home), config.on_quit, agents, forks),
                ("/kept".into(), OnQuit::Keep, 2, 4),
                "{fault}"
            );
        }
    }

    #[test]
    fn a_wrong_value_names_its_key() {
        for (text, key) in [
            (r#"{"retentionDays": -1}"#, "retentionDays"),
            (
                r#"{"limits": {"concurrentAgents": 0}}"#,
                "limits.concurrentAgents has a wrong value: got integer `0`, expected a whole",
            ),
            (
                r#"{"limits": {"costUsd": "2"}}"#,
                "limits.costUsd has a wrong value: got string \"2\", expected a number",
            ),
            (r#"{"defaults": {"skills": "a"}}"#, "defaults.skills"),
            (r#"{"defaults": {"inherit": ["tools"]}}"#, "defaults.inherit has a wrong value: expected true"),
            (r#"{"btw": {"hosts": ["screen"]}}"#, "btw.hosts[0]"),
        ] {
            let error = Config::parse(text).unwrap_err().to_string();
            assert!(error.starts_with(key), "{error}");
        }
    }
}
