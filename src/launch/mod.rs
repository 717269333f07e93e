//! A request, its template and the configuration become a launch spec.

pub mod catalog;
pub mod commands;
pub mod confinement;
pub mod installation;
mod limits;
pub mod loadout;
pub mod models;
mod name_words;
mod prompt;
mod resources;
mod restrictions;
pub mod schema;
pub mod search;
pub mod template;
mod tool_names;
mod tools;
pub mod unguarded;

pub use limits::run_limits;

use crate::home::Home;
use crate::home::config::{Config, Isolation};
use crate::home::projects::ProjectFolder;
use crate::model::{Fork, ForkKind, Origin, READ_ONLY_TOOLS, Spec, Trust, WorktreeFrom};
use crate::os::process::windowless;
use crate::protocol::{Caller, ShellOrder, SpawnOptions};
use anyhow::{Result, ensure};
use catalog::Catalog;
use loadout::Loadout;
use std::path::Path;
use std::process::Stdio;
use template::{Source, Template, WorktreeUse};

pub use prompt::fork_message;
pub use resources::check_default_extensions;

pub struct Plan {
    pub spec: Spec,
    /// A fresh agent's system prompt.
    pub prompt: Option<String>,
    pub wants_worktree: bool,
    pub worktree_from: WorktreeFrom,
    /// The call has turned off the worktree of its template, and with it the project's check.
    declined_worktree: bool,
    notes: Vec<String>,
}

impl Plan {
    /// For the receipt.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let check = if self.spec.check.is_none() { "\nIt has no check." } else { "" };
        let in_place = format!("It was told to use no worktree, so it edits your files directly.{check}");
        self.notes.iter().cloned().chain(self.declined_worktree.then_some(in_place))
    }

    /// For a fork. It gets the user's files as they are, since its conversation is about those.
    pub fn move_to_worktree(&mut self, home: &Home, config: &Config, caller: &Caller) -> Result<()> {
        (self.wants_worktree, self.worktree_from) = (true, WorktreeFrom::Working);
        self.notes.extend(commands::choose(home, config, None, true, &mut self.spec, &caller.runtime.env)?);
        self.notes.extend(environment_notes(caller));
        Ok(())
    }

    /// Adds what only the user's own command line can say.
    pub fn obey(&mut self, shell: &ShellOrder) {
        if let Some(check) = &shell.check {
            self.spec.check = Some(check.clone()).filter(|check| !check.trim().is_empty());
            self.spec.origins.check = Some(Origin::Flag);
        }
        self.spec.limits.cost_usd = shell.cost_usd.or(self.spec.limits.cost_usd);
        if let Some((schema, prompt)) = shell.schema.as_ref().zip(self.prompt.as_mut()) {
            *prompt += &format!("\n\n{}", schema::instruction(schema));
            self.spec.schema = Some(schema.clone());
        }
    }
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

/// For a word that means no special kind, the template has no name.
pub fn find_template(home: &Home, config: &Config, name: &str, cwd: &Path, trust: Trust) -> Result<Template> {
    let catalog = Catalog::read(home, config, (trust != Trust::Withheld).then_some(cwd));
    Ok(catalog.find(name)?.cloned().unwrap_or_default())
}

pub fn plan_fresh(home: &Home, config: &Config, caller: &Caller, options: &SpawnOptions) -> Result<Plan> {
    let mut template = match &options.template {
        Some(name) => find_template(home, config, name, &caller.cwd, caller.trust)?,
        None => Template::default(),
    };
    let restrictions = options.restrictions.clone().unwrap_or_default();
    restrictions::narrow(&mut template, &restrictions, config);
    let mut notes = [&template.warnings[..], &template.notes].concat();
    let mut spec = inherited(config, caller);
    models::fill(&mut spec, &template, options, caller, &mut notes)?;
    let loadout = Loadout { home, config, template: &template, caller, parent: &caller.setup };
    loadout.fill(&mut spec, options.skills.as_deref().unwrap_or_default(), &mut notes)?;
    spec.template = Some(template.name.clone()).filter(|name| !name.is_empty());
    spec.limits = template.limits;
    spec.launcher = template.launcher.clone().unwrap_or(spec.launcher);
    let isolation = match template.source {
        Source::BuiltIn => config.isolation.or(template.isolation),
        _ => template.isolation.or(config.isolation),
    };
    spec.shared = isolation == Some(Isolation::Shared);
    spec.ask = template.ask;
    ensure!(
        options.from.is_none() || template.worktree != WorktreeUse::Never,
        "The template {} allows no worktree, and another agent's changes can only be had in one. Use another template.",
        template.name
    );
    let wants_worktree = options.from.is_some() || wants_worktree(&template, options, &caller.cwd, &mut notes);
    restrictions::verify(&restrictions, &spec, wants_worktree)?;
    let env = &caller.runtime.env;
    // One that only reads another agent's changes has nothing to set up or to check.
    let builds = wants_worktree && !(options.from.is_some() && spec.is_read_only());
    notes.extend(commands::choose(home, config, commands::of_template(&template), builds, &mut spec, env)?);
    if builds {
        notes.extend(environment_notes(caller));
    }
    let prompt = prompt::system_prompt(&home.system_prompt()?, &template.body, spec.ask);
    let worktree_from = template.worktree_from.unwrap_or(config.worktree.from);
    let declined_worktree = !wants_worktree && template.worktree == WorktreeUse::Always && options.worktree.is_some();
    Ok(Plan { spec, prompt: Some(prompt), wants_worktree, worktree_from, declined_worktree, notes })
}

fn environment_notes(caller: &Caller) -> Vec<String> {
    ProjectFolder::of(&caller.cwd).map_or_else(Vec::new, |here| commands::environment_notes(&here, &caller.runtime.env))
}

/// A worktree that the user's template asks for is a restriction, which no call lifts. A built-in's is a default.
fn wants_worktree(template: &Template, options: &SpawnOptions, cwd: &Path, notes: &mut Vec<String>) -> bool {
    match (template.worktree, options.worktree) {
        // Models ask for one out of habit, and it would lack the uncommitted changes that a reviewer is to read.
        (WorktreeUse::AsCalled, Some(true)) if template.source == Source::BuiltIn && template.tools.read_only => {
            notes.push("It only reads, so it gets no worktree, and sees your files as they are.".into());
            false
        }
        (WorktreeUse::AsCalled, called) => called == Some(true),
        (WorktreeUse::Never, called) => {
            if called == Some(true) {
                notes.push("It works in place, on your files: its template allows no worktree.".into());
            }
            false
        }
        (WorktreeUse::Always, _) if template.source != Source::BuiltIn => true,
        (WorktreeUse::Always, Some(true)) => true,
        (WorktreeUse::Always, Some(false)) => false,
        (WorktreeUse::Always, None) => {
            let is_possible = has_commit(cwd);
            if !is_possible {
                notes.push("It works in place, on your files: a worktree needs a git repository with a commit.".into());
            }
            is_possible
        }
    }
}

fn has_commit(folder: &Path) -> bool {
    let mut git = windowless("git");
    git.args(["rev-parse", "--verify", "--quiet", "HEAD"]).current_dir(folder).env_remove("GIT_DIR");
    crate::os::spawn::output(git.stdin(Stdio::null())).is_ok_and(|output| output.status.success())
}

pub fn plan_fork(config: &Config, caller: &Caller, fork: Fork) -> Plan {
    let mut spec = inherited(config, caller);
    let allowed = |tool: &&String| fork.kind == ForkKind::Full || READ_ONLY_TOOLS.contains(&tool.as_str());
    spec.tools = Some(caller.tools.iter().filter(allowed).cloned().collect());
    models::note_access(&mut spec, caller);
    spec.extension_flags.clone_from(&caller.setup.extension_flags);
    spec.fork = Some(fork);
    Plan {
        spec,
        prompt: None,
        wants_worktree: false,
        worktree_from: WorktreeFrom::Head,
        declined_worktree: false,
        notes: Vec::new(),
    }
}

/// A readable name from the first words of a task.
pub fn name_from(task: &str, fallback: &str) -> String {
    let words: Vec<_> = task.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(4).collect();
    let slug: String =
        words.join("-").to_lowercase().chars().filter(|&c| c.is_alphanumeric() || c == '-').take(24).collect();
    if slug.is_empty() { fallback } else { slug.trim_end_matches('-') }.to_owned()
}

/// The colon keeps private forks out of the model's names.
pub fn fork_name(kind: ForkKind, task: &str) -> String {
    let name = name_from(task, "subtask");
    if kind == ForkKind::Private { format!("btw:{name}") } else { name }
}
