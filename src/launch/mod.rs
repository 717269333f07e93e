//! A request, its template and the configuration become a launch spec.

pub mod catalog;
mod commands;
pub mod loadout;
mod prompt;
mod resources;
pub mod search;
pub mod template;
mod tool_names;
mod tools;

use crate::home::Home;
use crate::home::config::{Config, Isolation};
use crate::model::{Fork, ForkKind, ParentSetup, READ_ONLY_TOOLS, Spec, Trust, WorktreeFrom};
use crate::protocol::{Caller, SpawnOptions};
use crate::wording::text;
use anyhow::{Result, bail, ensure};
use catalog::Catalog;
use commands::Commands;
use loadout::Loadout;
use std::path::Path;
use std::process::{Command, Stdio};
use template::{Source, Template, WorktreeWish, check_thinking};

pub use prompt::fork_message;
pub use resources::check_default_extensions;

/// Pi's own extension that supplies the provider of the same name.
const LLAMA: &str = "llama.cpp";

pub struct Plan {
    pub spec: Spec,
    /// A fresh agent's system prompt.
    pub prompt: Option<String>,
    pub wants_worktree: bool,
    pub worktree_from: WorktreeFrom,
    /// For the receipt.
    pub notes: Vec<String>,
}

fn inherited(config: &Config, caller: &Caller) -> Spec {
    Spec {
        cwd: caller.cwd.clone(),
        trust: caller.trust,
        provider: caller.provider.clone(),
        model: caller.model.clone(),
        thinking: caller.thinking.clone(),
        launcher: config.launcher.clone(),
        ..Spec::default()
    }
}

pub fn plan_fresh(home: &Home, config: &Config, caller: &Caller, options: &SpawnOptions) -> Result<Plan> {
    let project = (caller.trust != Trust::Withheld).then_some(&*caller.cwd);
    let template = match &options.template {
        Some(name) => Catalog::read(home, config, project).find(name)?.clone(),
        None => Template::default(),
    };
    let mut notes = [&template.warnings[..], &template.notes].concat();
    let mut spec = inherited(config, caller);

    if let Some(model) = options.model.as_ref().or(template.model.as_ref().filter(|name| name.contains('/'))) {
        let Some((provider, id)) = model.split_once('/').filter(|_| caller.models.contains(model)) else {
            let mut models = caller.models.clone();
            let wanted = model.rsplit('/').next().unwrap_or(model);
            models.sort_by_key(|known| (!known.contains(wanted), !known.starts_with(&caller.provider)));
            let source = options.model.is_none().then(|| format!(", which {} names", template.file.display()));
            let source = source.unwrap_or_default();
            bail!("There is no usable model \"{model}\"{source}. Use one of: {}.", text::choices(models));
        };
        (spec.provider, spec.model) = (provider.to_owned(), id.to_owned());
    }
    if let Some(level) = options.thinking.as_ref().or(template.thinking.as_ref()) {
        check_thinking(level)?;
        spec.thinking = level.clone();
    }

    let parent = &ParentSetup { has_context_files: true, ..ParentSetup::default() };
    let loadout = Loadout { home, config, template: &template, caller, parent };
    loadout.fill(&mut spec, options.skills.as_deref().unwrap_or_default(), &mut notes)?;
    let has_extensions = !spec.extensions.is_empty();
    spec.model_hint = key_hint(&spec, caller);
    match caller.extension_providers.get(&spec.provider) {
        Some(_) if spec.provider == LLAMA => spec.extensions.push(format!("builtin:{LLAMA}")),
        Some(&supplies_models) => {
            let advice = format!(
                "The provider {} comes from an extension, and an agent loads only those that it is given. \
                 Add that extension to `extensions` in its template, or to `defaults.extensions` in config.json.",
                spec.provider
            );
            ensure!(has_extensions || !supplies_models, advice);
            spec.model_hint = Some(advice);
        }
        None => {}
    }
    spec.template = options.template.is_some().then(|| template.name.clone());
    spec.limits = template.limits;
    spec.launcher = template.launcher.clone().unwrap_or(spec.launcher);
    spec.shared = template.isolation.unwrap_or(config.isolation) == Isolation::Shared;
    spec.ask = template.ask;
    let wants_worktree = wants_worktree(&template, options, &caller.cwd, &mut notes);
    let commands = Commands::choose(&template, config, &caller.cwd, caller.trust, wants_worktree)?;
    (spec.setup, spec.check) = (commands.setup, commands.check);
    let prompt = prompt::system_prompt(&home.system_prompt()?, &template.body, spec.ask);
    let worktree_from = template.worktree_from.unwrap_or(config.worktree.from);
    Ok(Plan { spec, prompt: Some(prompt), wants_worktree, worktree_from, notes })
}

/// A worktree that the user's template asks for is a restriction, which no call lifts. A built-in's is a default.
fn wants_worktree(template: &Template, options: &SpawnOptions, cwd: &Path, notes: &mut Vec<String>) -> bool {
    match (template.worktree, options.worktree) {
        (WorktreeWish::AsCalled, called) => called == Some(true),
        (WorktreeWish::Never, called) => {
            if called == Some(true) {
                notes.push("It works in place, on your files: its template allows no worktree.".into());
            }
            false
        }
        (WorktreeWish::Always, _) if template.source != Source::BuiltIn => true,
        (WorktreeWish::Always, Some(called)) => called,
        (WorktreeWish::Always, None) => {
            let is_possible = has_commit(cwd);
            if !is_possible {
                notes.push("It works in place, on your files: a worktree needs a git repository with a commit.".into());
            }
            is_possible
        }
    }
}

fn has_commit(folder: &Path) -> bool {
    let mut git = Command::new("git");
    git.args(["rev-parse", "--verify", "--quiet", "HEAD"]).current_dir(folder).env_remove("GIT_DIR");
    git.stdin(Stdio::null()).output().is_ok_and(|output| output.status.success())
}

pub fn plan_fork(config: &Config, caller: &Caller, fork: Fork) -> Plan {
    let mut spec = inherited(config, caller);
    let allowed = |tool: &&String| fork.kind == ForkKind::Full || READ_ONLY_TOOLS.contains(&tool.as_str());
    spec.tools = Some(caller.tools.iter().filter(allowed).cloned().collect());
    spec.model_hint = key_hint(&spec, caller);
    spec.fork = Some(fork);
    Plan { spec, prompt: None, wants_worktree: false, worktree_from: WorktreeFrom::Head, notes: Vec::new() }
}

fn key_hint(spec: &Spec, caller: &Caller) -> Option<String> {
    caller.transient_keys.contains(&spec.provider).then(|| {
        format!(
            "The parent's key for {} came from --api-key, which is never passed to a child. \
             Save the key with /login, or set the provider's environment variable.",
            spec.provider
        )
    })
}

/// A readable name from the first words of a task. The colon keeps private forks out of the model's names.
pub fn fork_name(kind: ForkKind, task: &str) -> String {
    let words: Vec<_> = task.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(4).collect();
    let slug: String = words.join("-").to_lowercase().chars().take(24).collect();
    let slug = if slug.is_empty() { "subtask" } else { slug.trim_end_matches('-') };
    if kind == ForkKind::Private { format!("btw:{slug}") } else { slug.to_owned() }
}
