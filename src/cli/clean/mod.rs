//! `offshoot clean`: removes all that Offshoot has stored for a project, unless somebody still needs it.

mod plan;
mod size;

use super::agents::{self, Named};
use super::project::Project;
use super::{output, rm, visit};
use crate::home::{Home, config::Config, repositories};
use crate::model::Agent;
use crate::os::{job::Job, wall_clock};
use crate::protocol::Env;
use crate::store;
use crate::wording::text;
use crate::workspace::check::{place, storage::ChecksFolder};
use crate::workspace::{remains, spare};
use anyhow::{Result, bail, ensure};
use plan::{Entry, Plan, Repository};
use std::io::{IsTerminal, Write};
use std::path::Path;

#[derive(clap::Args)]
pub struct Args {
    /// Of every project
    #[arg(long)]
    all: bool,
    /// Remove without asking
    #[arg(short, long)]
    yes: bool,
}

pub async fn run(home: &Home, args: Args) -> Result<()> {
    let project = if args.all { None } else { Some(Project::here()?) };
    // A crash may have left the worktree of a check. With 0 days, no verdict is old enough to go.
    place::tidy(&Config::read_or_salvage(home).storage(home), 0.0, wall_clock())?;
    let plan = plan::make(home, project.as_ref())?;
    let listing = Listing::of(home, &plan)?;
    print_list("These stay:", &listing.staying)?;
    if listing.going.is_empty() {
        return output::print("There is nothing to remove.");
    }
    print_list("These can go, with their conversations, logs and undo:", &listing.going)?;
    if !args.yes && !confirm(&format!("Remove them, and free {}?", size::words(listing.bytes)))? {
        return output::print("Nothing was removed.");
    }
    let mut failures = 0;
    let mut count = |outcome: Result<()>, what: &str| {
        if let Err(error) = outcome {
            output::complain(&format!("{what} stays: {error:#}"));
            failures += 1;
        }
    };
    for entry in plan.entries.iter().filter(|entry| entry.reason_to_keep.is_none()) {
        count(remove(home, &entry.named).await, &entry.label);
    }
    for repository in listing.emptied {
        let what = format!("What Offshoot has in {}", repository.user.folder.display());
        count(remove_remains(home, repository), &what);
    }
    ensure!(failures == 0, "All else was removed.");
    output::print(format!("Removed them, and freed {}.", size::words(listing.bytes)))
}

/// What `doctor` says of the disk.
pub fn disk_use(home: &Home) -> Result<String> {
    let plan = plan::make(home, None)?;
    let listing = Listing::of(home, &plan)?;
    let worktrees: usize = plan.entries.iter().map(|entry| entry.worktrees).sum();
    let all = size::words(listing.bytes + listing.staying_bytes);
    let head = format!("{all} in all, with {}", counted(worktrees, "worktree"));
    if listing.going.is_empty() {
        return Ok(head);
    }
    Ok(format!("{head}; `offshoot clean --all` frees {}", size::words(listing.bytes)))
}

#[derive(Default)]
struct Listing<'a> {
    going: Vec<String>,
    bytes: u64,
    staying: Vec<String>,
    staying_bytes: u64,
    /// These will have nothing of Offshoot's left.
    emptied: Vec<&'a Repository>,
}

impl<'a> Listing<'a> {
    fn of(home: &Home, plan: &'a Plan) -> Result<Self> {
        let mut listing = Listing::default();
        for entry in &plan.entries {
            listing.add(&entry.label, entry.bytes, entry.reason_to_keep.clone(), &detail(entry));
        }
        let going = plan.entries.iter().filter(|entry| entry.reason_to_keep.is_none());
        let folders: Vec<&Path> = going.map(|entry| folder_of(&entry.named)).collect();
        for repository in &plan.repositories {
            listing.add_repository(home, repository, &folders)?;
        }
        Ok(listing)
    }

    fn add(&mut self, label: &str, bytes: u64, reason_to_keep: Option<String>, detail: &str) {
        let size = size::words(bytes);
        match reason_to_keep {
            Some(reason) => {
                self.staying.push(format!("{size:>9}  {label}: {reason}"));
                self.staying_bytes += bytes;
            }
            None => {
                self.going.push(format!("{size:>9}  {label}{detail}"));
                self.bytes += bytes;
            }
        }
    }

    fn add_repository(&mut self, home: &Home, repository: &'a Repository, going: &[&Path]) -> Result<()> {
        let user = &repository.user;
        let found = remains::find(user)?;
        let reason = plan::reason_to_keep_store(home, user, going)?;
        if !found.paths.is_empty() || found.earlier_refs > 0 {
            let label = format!("Offshoot's files in {}", user.common_folder().display());
            let refs = counted(found.earlier_refs, "ref");
            let detail = if found.earlier_refs > 0 { format!(", with {refs}") } else { String::new() };
            self.add(&label, size::of(&found.paths), reason.clone(), &detail);
        }
        if reason.is_none() {
            for branch in &found.spent_branches {
                self.add(&format!("the branch {branch}"), 0, None, ", whose commits are on others");
            }
            // The branch of an agent that goes may go with it, so the others are named afterwards.
            if going.is_empty() {
                self.staying.extend(found.kept_branches.iter().map(|branch| kept_branch(branch)));
            }
            self.emptied.push(repository);
        }
        Ok(())
    }
}

fn folder_of(named: &Named) -> &Path {
    match named {
        Named::Agent(agent) => &agent.folder,
        Named::Batch(batch) => &batch.folder,
    }
}

/// No commit holds files that git ignores, so the person has to see that those go.
fn detail(entry: &Entry) -> String {
    match &entry.named {
        Named::Agent(agent) if entry.worktrees > 0 => {
            format!(", with ignored files in {}", agent.worktree_path().display())
        }
        Named::Agent(agent) if agent.kept_path().exists() => {
            format!(", with ignored files in {}", agent.kept_path().display())
        }
        Named::Batch(_) if entry.worktrees > 0 => {
            format!(", with ignored files in {}", counted(entry.worktrees, "worktree"))
        }
        _ => String::new(),
    }
}

fn counted(count: usize, what: &str) -> String {
    format!("{count} {what}{}", if count == 1 { "" } else { "s" })
}

fn kept_branch(branch: &str) -> String {
    format!("The branch {branch} stays: it is checked out, or has commits of its own. `git branch -D` deletes it.")
}

fn print_list(heading: &str, lines: &[String]) -> Result<()> {
    if !lines.is_empty() {
        output::print(heading)?;
    }
    lines.iter().try_for_each(|line| output::print(format!("  {}", text::plain_line(line))))
}

fn confirm(question: &str) -> Result<bool> {
    ensure!(std::io::stdin().is_terminal(), "Nothing was removed, since nobody could be asked. --yes removes them.");
    write!(std::io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// The answer may have taken a while, so nothing is forced: whatever has been resumed or edited since then stays.
async fn remove(home: &Home, named: &Named) -> Result<()> {
    match named {
        Named::Agent(agent) => {
            remove_worktree(home, agent).await?;
            rm::remove_agent(home, agent, false).await.map(drop)
        }
        Named::Batch(batch) => {
            let mut with_worktree = Vec::new();
            agents::each_item(home, batch, |item| {
                with_worktree.extend(item.worktree_path().exists().then_some(item));
                Ok(())
            })?;
            for item in &with_worktree {
                remove_worktree(home, item).await?;
            }
            rm::remove_batch(home, batch, false).await.map(drop)
        }
    }
}

async fn remove_worktree(home: &Home, agent: &Agent) -> Result<()> {
    if !agent.worktree_path().exists() {
        return Ok(());
    }
    let visit = visit::begin(home, agent, Env::of_this_process()).await?;
    let removed = spare::remove(&store::with_changes(visit.agent.clone()), &Job::default());
    let handed_back = visit.end(home).await;
    removed?.iter().for_each(|warning| output::tell(warning));
    handed_back.map(drop)
}

fn remove_remains(home: &Home, Repository { user, checkouts }: &Repository) -> Result<()> {
    if let Some(reason) = plan::reason_to_keep_store(home, user, &[])? {
        bail!(reason);
    }
    remains::remove(user)?.iter().try_for_each(|branch| output::print(kept_branch(branch)))?;
    let storage = Config::read_or_salvage(home).storage(home);
    for checkout in checkouts {
        ChecksFolder::of(&storage, checkout).forget_verdicts(|_| true)?;
        repositories::forget(home, checkout)?;
    }
    Ok(())
}
