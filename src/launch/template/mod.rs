//! One template file. A key that narrows an agent or turns it off is enforced, or else the template is refused or
//! narrowed further, with a note.

mod codex;
mod front_matter;
#[cfg(test)]
mod fuzz;
mod keys;
mod limits;
mod loading;
mod permissions;
#[cfg(test)]
mod tests;
mod tool_policy;
mod unknown_keys;

pub use loading::Loading;
pub use permissions::Rule;
pub use tool_policy::ToolPolicy;

use crate::home::config::Isolation;
use crate::model::{LimitOverrides, WorktreeFrom};
use crate::wording::text;
use anyhow::{Context, Result, bail, ensure};
use front_matter::{FrontMatter, flag, items, word};
use serde_json::Value;
use std::path::{Path, PathBuf};

const THINKING_LEVELS: [&str; 7] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Source {
    #[default]
    User,
    Project,
    BuiltIn,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Availability {
    #[default]
    Listed,
    /// It can be named, but the model is not told of it.
    Unlisted,
    /// With the line that says so.
    NotForModels(&'static str),
    Off(&'static str),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum WorktreeUse {
    #[default]
    AsCalled,
    Always,
    Never,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template {
    pub file: PathBuf,
    pub source: Source,
    pub availability: Availability,
    pub name: String,
    pub description: String,
    pub hint: String,
    /// As for `pi --model`.
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub tools: ToolPolicy,
    pub loading: Loading,
    pub worktree: WorktreeUse,
    pub worktree_from: Option<WorktreeFrom>,
    pub setup: Option<String>,
    pub check: Option<String>,
    pub ask: bool,
    pub isolation: Option<Isolation>,
    pub launcher: Option<Vec<String>>,
    pub limits: LimitOverrides,
    pub body: String,
    /// What was ignored, and why.
    pub notes: Vec<String>,
    /// Likely mistakes, which the user hears of even if the template is never used.
    pub warnings: Vec<String>,
}

impl Template {
    /// `None` if the file is not a template.
    pub fn parse(file: &Path, text: &str) -> Result<Option<Template>> {
        let mut notes = Vec::new();
        let head = match file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            true => codex::read(text, keys::is_known, &mut notes)?,
            false => front_matter::split(text, keys::is_known)?,
        };
        let Some(mut head) = head else { return Ok(None) };
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let copilot_name = stem.strip_suffix(".agent").or(stem.strip_suffix(".chatmode"));
        let name = head.text("name").unwrap_or_else(|| copilot_name.unwrap_or(&stem).to_owned());
        notes.extend(check_foreign_features(&head)?);
        let mut tools = ToolPolicy::read(&head, copilot_name.is_some())?;
        if head.has("tools") && head.value("tools").is_none() && tools.named.is_none() {
            // Other tools differ on whether that means none or all.
            notes.push("Its `tools` has no value, which counts as absent. Write `tools: []` for none.".into());
        }
        let (isolation, worktree) = isolation(&head)?;
        head.unknown.extend(limits::unknown_keys(&head)?);
        let unknown = unknown_keys::examine(&head)?;
        tools.read_only |= unknown.narrows;
        Ok(Some(Template {
            file: file.to_owned(),
            source: Source::User,
            availability: availability(&head)?,
            name: text::one_line(&name, 80),
            description: head.prose("description"),
            hint: head.prose("hint"),
            model: model(&head, &mut notes),
            thinking: thinking(&head)?,
            loading: Loading::read(&head)?,
            worktree,
            worktree_from: match head.choice("worktreeFrom").as_deref() {
                None => None,
                Some("head") => Some(WorktreeFrom::Head),
                Some("working") => Some(WorktreeFrom::Working),
                Some(other) => bail!("worktreeFrom is \"{other}\"; use head or working"),
            },
            setup: head.command("setup")?,
            check: head.command("check")?,
            ask: head.switch("ask")? == Some(true) && !tools.forbids("ask_parent"),
            tools,
            isolation,
            launcher: head.value("launcher").map(|value| launcher(&value)).transpose()?,
            limits: limits::read(&head)?,
            body: head.body,
            notes,
            warnings: unknown.warnings,
        }))
    }

    /// The folder against which its relative paths resolve.
    pub fn base(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new(""))
    }
}

pub fn check_thinking(level: &str) -> Result<()> {
    let levels = THINKING_LEVELS.join(", ");
    ensure!(THINKING_LEVELS.contains(&level), "There is no thinking level \"{level}\". Use one of: {levels}");
    Ok(())
}

fn availability(head: &FrontMatter) -> Result<Availability> {
    let says = |line: &&str| {
        let (key, wanted) = line.split_once(": ").unwrap_or_default();
        head.value(key).is_some_and(|value| flag(&value).map_or(word(&value), |on| on.to_string()) == wanted)
    };
    for key in ["disable", "disabled", "enabled", "disable-model-invocation", "infer"] {
        head.switch(key)?;
    }
    if let Some(line) = ["disable: true", "disabled: true", "enabled: false"].into_iter().find(says) {
        return Ok(Availability::Off(line));
    }
    let superseded = |line: &&str| line.starts_with("infer") && head.has("disable-model-invocation");
    let for_people = ["disable-model-invocation: true", "infer: false", "mode: primary"];
    if let Some(line) = for_people.into_iter().filter(|line| !superseded(line)).find(says) {
        return Ok(Availability::NotForModels(line));
    }
    let is_unlisted = ["hidden: true", "advertise: false"].iter().any(says);
    Ok(if is_unlisted { Availability::Unlisted } else { Availability::Listed })
}

/// Refuses what would run somewhere else than its author chose, and returns notes on what is not done.
fn check_foreign_features(head: &FrontMatter) -> Result<Vec<String>> {
    let is_pi = |runner: &Value| runner == "pi" || runner["type"] == "pi";
    ensure!(head.value("runner").is_none_or(|runner| is_pi(&runner)), "its runner is not Pi; remove runner");
    ensure!(head.value("machine").is_none(), "it is meant for another machine; replace machine with a launcher");
    ensure!(head.choice("kind").as_deref() != Some("remote"), "it is a remote agent, which Pi cannot run; remove it");
    let mut notes = Vec::new();
    if head.value("mcpServers").is_some() {
        notes.push("Its own MCP servers are not started. Add them to Pi, and set inherit: [mcp].".to_owned());
    }
    if head.value("hooks").is_some() {
        notes.push("Its hooks are not run.".to_owned());
    }
    for key in ["persist_session", "output_transcript"] {
        if head.switch(key)? == Some(false) {
            notes.push(format!("Despite {key}, its conversation is stored until retention."));
        }
    }
    Ok(notes)
}

fn model(head: &FrontMatter, notes: &mut Vec<String>) -> Option<String> {
    let first = |value: Value| if value.is_array() { items(&value).into_iter().next() } else { Some(word(&value)) };
    let nested = || head.value("modelConfig")?.get("model").cloned();
    let model =
        head.value("model").or_else(nested).and_then(first).filter(|model| !model.eq_ignore_ascii_case("inherit"));
    // OpenCode writes a variant, often a thinking level, after `#`.
    let model = model.map(|model| match model.rsplit_once('#') {
        Some((id, variant)) if THINKING_LEVELS.contains(&variant) => format!("{id}:{variant}"),
        Some((id, _)) => id.to_owned(),
        None => model,
    });
    match (head.text("provider"), model) {
        (Some(provider), Some(model)) => Some(format!("{provider}/{model}")),
        (Some(provider), None) => {
            let provider = text::one_line(&provider, 80);
            notes.push(format!("\"{provider}\" is a provider without a model, so it inherits the parent's model."));
            None
        }
        (None, model) => model,
    }
}

fn thinking(head: &FrontMatter) -> Result<Option<String>> {
    let Some(value) = head.value("thinking").filter(|level| level != "inherit") else {
        let effort = head.choice("effort").or(head.choice("reasoningEffort"));
        return Ok(effort.filter(|level| THINKING_LEVELS.contains(&level.as_str())));
    };
    let level = if flag(&value) == Some(false) { "off".to_owned() } else { word(&value).to_lowercase() };
    check_thinking(&level)?;
    Ok(Some(level))
}

/// Other tools use `isolation` for the worktree.
fn isolation(head: &FrontMatter) -> Result<(Option<Isolation>, WorktreeUse)> {
    let (isolation, implied) = match head.choice("isolation").as_deref() {
        None => (None, WorktreeUse::AsCalled),
        Some("worktree") => (None, WorktreeUse::Always),
        Some("off" | "none" | "no" | "false") => (None, WorktreeUse::Never),
        Some("process") => (Some(Isolation::Process), WorktreeUse::AsCalled),
        Some("shared") => (Some(Isolation::Shared), WorktreeUse::AsCalled),
        Some(other) => bail!("isolation is \"{other}\"; use process, shared, worktree or off"),
    };
    let worktree = match (head.switch("worktree")?, implied) {
        (Some(true), _) => WorktreeUse::Always,
        (Some(false), WorktreeUse::Always) => WorktreeUse::AsCalled,
        _ => implied,
    };
    Ok((isolation, worktree))
}

fn launcher(value: &Value) -> Result<Vec<String>> {
    if value.is_array() {
        return Ok(items(value));
    }
    Some(word(value))
        .filter(|line| !line.starts_with('['))
        .and_then(|line| shlex::split(&line))
        .context("launcher is not a command; write it as [\"program\", \"argument\"]")
}
