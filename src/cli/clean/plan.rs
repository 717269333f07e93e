//! Sorts what Offshoot has stored into what can go and what has to stay.

use super::size;
use crate::cli::agents::{self, Named};
use crate::cli::project::Project;
use crate::home::{Home, config::Config, projects::ProjectFolder, repositories};
use crate::model::Agent;
use crate::os::job::Job;
use crate::store::batch::Batch;
use crate::store::{Stored, drafts};
use crate::wording::text;
use crate::workspace::git::Git;
use crate::workspace::outlook::Look;
use crate::workspace::{remains, spare};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// An agent, or a batch with all its items.
pub struct Entry {
    pub named: Named,
    pub label: String,
    pub bytes: u64,
    pub worktrees: usize,
    pub reason_to_keep: Option<String>,
}

pub struct Plan {
    pub entries: Vec<Entry>,
    /// Those that Offshoot may have something in.
    pub repositories: Vec<Repository>,
}

pub struct Repository {
    /// For any one of the checkouts.
    pub user: Git,
    pub checkouts: Vec<PathBuf>,
}

fn reason_to_keep(agent: &Agent, look: &mut Look) -> Option<String> {
    let agent = &match look.confirmed(agent) {
        Ok(agent) => agent,
        Err(error) => return Some(format!("{error:#}")),
    };
    let reason = if agent.is_active() {
        "it is running"
    } else if agent.taken_over_at.is_some() {
        "it is open in a Pi"
    } else if agent.has_waiting_changes() {
        "its changes wait"
    } else if agent.is_outstanding() {
        "its result is unread"
    } else if agent.run().question().is_some() {
        "it waits for an answer"
    } else {
        return spare::reason_to_keep(agent, &Job::default()).unwrap_or_else(|error| Some(format!("{error:#}")));
    };
    Some(reason.into())
}

/// Its folder in the store, and its worktree if that lies elsewhere.
fn bytes_of(agent: &Agent) -> u64 {
    let worktree = Some(agent.worktree_path()).filter(|path| !path.starts_with(&agent.folder));
    size::of(worktree.iter().chain([&agent.folder]))
}

fn checkout_of(agent: &Agent) -> Option<PathBuf> {
    agent.spec.worktree.as_ref().map(|plan| plan.repository.clone())
}

/// Without a project, for all of them.
pub fn make(home: &Home, project: Option<&Project>) -> Result<Plan> {
    let is_meant = |folder: &Path| project.is_none_or(|project| project.holds(folder));
    let mut checkouts = BTreeSet::from_iter(repositories::all(home)?);
    checkouts.extend(ProjectFolder::of(Path::new(".")).map(|here| here.top));
    checkouts.retain(|checkout| is_meant(checkout));
    let mut entries = Vec::new();
    let mut look = Look::new(&Job::default());
    for agent in agents::current(home)?.into_iter().filter(|agent| is_meant(&agent.spec.cwd)) {
        checkouts.extend(checkout_of(&agent));
        entries.push(Entry {
            label: format!("{} ({})", agent.name, agent.short_id()),
            bytes: bytes_of(&agent),
            worktrees: usize::from(agent.worktree_path().exists()),
            reason_to_keep: reason_to_keep(&agent, &mut look),
            named: Named::Agent(Box::new(agent)),
        });
    }
    for batch in agents::batches(home)?.into_iter().filter(|batch| is_meant(&batch.definition.cwd)) {
        entries.push(batch_entry(home, batch, &mut checkouts, &mut look)?);
    }
    keep_firsts(&mut entries);
    Ok(Plan { entries, repositories: repositories_of(checkouts) })
}

/// Only its first's record says which branch a stacked change goes on top of.
fn keep_firsts(entries: &mut [Entry]) {
    let mut seconds = BTreeMap::new();
    for entry in entries.iter().filter(|entry| entry.reason_to_keep.is_some()) {
        if let Named::Agent(second) = &entry.named
            && let Some(first) = second.on_top_of()
        {
            seconds.insert(first.id.clone(), second.name.clone());
        }
    }
    for entry in entries.iter_mut().filter(|entry| entry.reason_to_keep.is_none()) {
        if let Named::Agent(agent) = &entry.named {
            entry.reason_to_keep = seconds.get(&agent.id).map(|second| format!("{second} builds on it"));
        }
    }
}

fn repositories_of(checkouts: BTreeSet<PathBuf>) -> Vec<Repository> {
    let mut all = BTreeMap::new();
    for checkout in checkouts {
        let user = Git::of_checkout(&checkout, &Job::default());
        if let Some(common) = dunce::canonicalize(user.common_folder()).ok().filter(|_| user.is_checkout()) {
            all.entry(common).or_insert(Repository { user, checkouts: Vec::new() }).checkouts.push(checkout);
        }
    }
    all.into_values().collect()
}

/// A batch goes whole or not at all: with items missing, running it again would pay for them twice.
fn batch_entry(home: &Home, batch: Batch, checkouts: &mut BTreeSet<PathBuf>, look: &mut Look) -> Result<Entry> {
    let mut entry = Entry {
        label: format!("the batch {}", text::plain_line(&batch.name)),
        bytes: 0,
        worktrees: 0,
        reason_to_keep: None,
        named: Named::Batch(Box::new(batch.clone())),
    };
    agents::each_item(home, &batch, |item| {
        checkouts.extend(checkout_of(&item));
        entry.bytes += bytes_of(&item);
        entry.worktrees += usize::from(item.worktree_path().exists());
        if entry.reason_to_keep.is_none() {
            entry.reason_to_keep = reason_to_keep(&item, look).map(|reason| format!("for {}, {reason}", item.name));
        }
        Ok(())
    })?;
    Ok(entry)
}

/// Why the repository's git store has to stay, once the agents in the folders `going` have gone.
pub fn reason_to_keep_store(home: &Home, user: &Git, going: &[&Path]) -> Result<Option<String>> {
    let storage = Config::read_or_salvage(home).storage(home);
    let project = Project::at(&user.folder)?;
    let stays = |folder: &Path| !going.iter().any(|gone| folder.starts_with(gone));
    let mut is_needed = false;
    let mut note = |agent: Agent| {
        is_needed |= stays(&agent.folder) && checkout_of(&agent).is_some_and(|checkout| project.holds(&checkout));
        Ok(())
    };
    let Stored { agents, mut warnings } = Stored::of_all(&storage)?;
    agents.into_iter().chain(drafts::of_all(&storage)?).try_for_each(&mut note)?;
    let (batches, damaged) = Batch::all(&storage)?;
    warnings.extend(damaged);
    for batch in batches {
        warnings.extend(batch.each_item(&mut note)?);
    }
    if is_needed {
        return Ok(Some("the agents that stay need them".into()));
    }
    if !warnings.is_empty() {
        return Ok(Some("a record that cannot be read may need them".into()));
    }
    let other = remains::users(user)?.into_iter().find(|owner| stays(owner));
    Ok(other.map(|owner| format!("{} needs them", owner.display())))
}
