//! Stored agents as the command line finds and reports them.

use super::output;
use super::project::Project;
use crate::home::{Home, config::Config};
use crate::model::{
    Agent, Attempt, Cause, ChangesSize, ChangesState, Check, CommitId, Millis, ParentKind, Place, Standing, Status,
    short_id,
};
use crate::os::job::Job;
use crate::store;
use crate::store::Stored;
use crate::store::batch::Batch;
use crate::store::orphans::mark_orphans;
use crate::supervisor::landing::present;
use crate::wording::{cause, text};
use crate::workspace::outlook::Depth;
use anyhow::Result;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Once;

#[derive(Debug)]
pub struct Unfound {
    pub exit_code: u8,
    message: String,
}

impl std::fmt::Display for Unfound {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Unfound {}

fn storage(home: &Home) -> PathBuf {
    // A slip in the configuration must not keep anyone from stopping an agent.
    static COMPLAINT: Once = Once::new();
    let config = Config::read(home).unwrap_or_else(|error| {
        COMPLAINT.call_once(|| output::complain(&format!("{error:#}")));
        Config::salvage(home)
    });
    config.storage(home)
}

/// Without the items of batches.
pub fn stored(home: &Home) -> Result<Vec<Agent>> {
    let Stored { agents, warnings } = Stored::of_all(&storage(home))?;
    warnings.iter().for_each(|warning| output::complain(warning));
    Ok(agents)
}

/// As `stored`, with runs that lost their supervisor shown as failed.
pub fn current(home: &Home) -> Result<Vec<Agent>> {
    let mut agents = stored(home)?;
    mark_orphans(home, &mut agents);
    Ok(agents)
}

pub fn as_current(home: &Home, mut agent: Agent) -> Agent {
    mark_orphans(home, std::slice::from_mut(&mut agent));
    agent
}

/// Makes the standing of their changes current. It takes git, so only what is printed asks for it.
pub fn refresh(home: &Home, agents: &mut [Agent]) {
    if let Err(error) = present::refresh(home, agents, Depth::Conflicts, &Job::default()) {
        output::complain(&format!("What is shown of changes may be out of date: {error:#}"));
    }
}

pub fn batches(home: &Home) -> Result<Vec<Batch>> {
    let (batches, warnings) = Batch::all(&storage(home))?;
    warnings.iter().for_each(|warning| output::complain(warning));
    Ok(batches)
}

/// Visits a batch's items. One that lost its supervisor is shown as failed.
pub fn each_item(home: &Home, batch: &Batch, mut visit: impl FnMut(Agent) -> Result<()>) -> Result<()> {
    batch.each_item(|item| visit(as_current(home, item)))?.iter().for_each(|warning| output::complain(warning));
    Ok(())
}

pub fn items(home: &Home, batch: &Batch) -> Result<Vec<Agent>> {
    let mut items = Vec::new();
    each_item(home, batch, |item| {
        items.push(item);
        Ok(())
    })?;
    items.sort_by_key(|item| item.runs[0].queued_at);
    Ok(items)
}

pub enum Named {
    Agent(Box<Agent>),
    Batch(Box<Batch>),
}

impl Named {
    fn folder(&self) -> &Path {
        match self {
            Named::Agent(agent) => &agent.spec.cwd,
            Named::Batch(batch) => &batch.definition.cwd,
        }
    }

    fn attempt(&self) -> Option<&Attempt> {
        match self {
            Named::Agent(agent) => agent.attempt.as_ref(),
            Named::Batch(_) => None,
        }
    }

    fn as_candidate(&self) -> String {
        let folder = self.folder().display();
        match self {
            Named::Agent(agent) => {
                let parent = match ParentKind::of(&agent.parent) {
                    ParentKind::Pi => format!("session {}", agent.parent),
                    ParentKind::Shell => "shell".into(),
                    ParentKind::Batch => text::one_line(agent.item.as_ref().map_or("", |item| &item.text), 200),
                };
                format!("\n  {}  {}  {}  {folder}  {parent}", agent.short_id(), agent.name, agent.run().status().word())
            }
            Named::Batch(batch) => format!("\n  {}  {}  batch  {folder}", short_id(&batch.id), batch.name),
        }
    }
}

/// By id or name. This folder's come first, then this project's.
fn all_called(home: &Home, target: &str) -> Result<Vec<Named>> {
    let target = target.trim_start_matches('/');
    let is_id = target.len() >= 6 && target.bytes().all(|byte| byte.is_ascii_hexdigit());
    let goes_by = |id: &str, name: &str| name == target || is_id && id.starts_with(target);
    let mut agents = stored(home)?;
    let is_in_group = |agent: &Agent| agent.attempt.as_ref().is_some_and(|attempt| attempt.group == target);
    let is_a_name = agents.iter().any(|agent| agent.name == target);
    agents.retain(|agent| goes_by(&agent.id, &agent.name) || !is_a_name && is_in_group(agent));
    let mut found = Vec::new();
    for batch in batches(home)? {
        // An item's short id is longer than any other agent's, and its name starts with its batch's.
        if is_id && target.len() > 6 {
            agents.extend(batch.items_with_id(target)?);
        } else if target.strip_prefix(&batch.name).is_some_and(|rest| rest.starts_with('/')) {
            each_item(home, &batch, |item| {
                if item.name == target {
                    agents.push(item);
                }
                Ok(())
            })?;
        }
        if goes_by(&batch.id, &batch.name) && batch.has_items()? {
            found.push(Named::Batch(Box::new(batch)));
        }
    }
    found.extend(agents.into_iter().map(|agent| Named::Agent(Box::new(agent))));
    if found.len() > 1
        && let Ok(project) = Project::here()
    {
        let nearness = |one: &Named| (one.folder() == project.cwd, project.holds(one.folder()));
        let nearest = found.iter().map(nearness).max();
        found.retain(|one| Some(nearness(one)) == nearest);
    }
    found.sort_by_key(|one| one.attempt().map(|attempt| attempt.number));
    Ok(found)
}

fn are_rivals(found: &[Named]) -> bool {
    let groups: HashSet<_> = found.iter().map(|one| one.attempt().map(|attempt| &attempt.group_id)).collect();
    groups.len() == 1 && !groups.contains(&None)
}

/// As `look_up`, but the name of a set of attempts means all of them.
pub fn look_up_with_attempts(home: &Home, target: &str) -> Result<Vec<Named>> {
    let found = all_called(home, target)?;
    if are_rivals(&found) { Ok(found) } else { Ok(vec![only_one(found, target)?]) }
}

pub fn look_up(home: &Home, target: &str) -> Result<Named> {
    only_one(all_called(home, target)?, target)
}

fn only_one(mut found: Vec<Named>, target: &str) -> Result<Named> {
    let target = target.trim_start_matches('/');
    let candidates: String = found.iter().map(Named::as_candidate).collect();
    let (exit_code, message) = match found.len() {
        1 => return Ok(found.remove(0)),
        0 => (3, format!("There is no agent \"{target}\". `offshoot list --all` shows them all.")),
        _ if are_rivals(&found) => (4, format!("\"{target}\" is a set of attempts. Name one:{candidates}")),
        _ => (4, format!("Several agents are called \"{target}\". Use an id:{candidates}")),
    };
    Err(Unfound { exit_code, message }.into())
}

pub fn named(home: &Home, target: &str) -> Result<Agent> {
    match look_up(home, target)? {
        Named::Agent(agent) => Ok(*agent),
        Named::Batch(batch) => {
            let message = format!(
                "\"{0}\" is a batch. `offshoot list {0}` shows its agents, and its own command, run again, prints their results.",
                batch.name
            );
            Err(Unfound { exit_code: 3, message }.into())
        }
    }
}

pub fn batch(home: &Home, target: &str) -> Result<Batch> {
    match look_up(home, target)? {
        Named::Batch(batch) => Ok(*batch),
        Named::Agent(agent) => {
            let message = format!("\"{0}\" is not a batch. `offshoot show {0}` shows that agent.", agent.name);
            Err(Unfound { exit_code: 3, message }.into())
        }
    }
}

/// Public: keys may be added, and none changed or removed.
#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentJson<'a> {
    id: &'a str,
    name: &'a str,
    status: Status,
    cause: Option<String>,
    cause_code: Option<String>,
    question: Option<&'a str>,
    check: Option<&'a Check>,
    changes: Option<ChangesJson<'a>>,
    delivered: bool,
    taken_over: bool,
    task: &'a str,
    first_task: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    batch: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    item: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attempt: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<&'a str>,
    fork: bool,
    template: Option<&'a str>,
    model: String,
    started_at: Option<Millis>,
    ended_at: Option<Millis>,
    tokens: u64,
    cost_usd: f64,
    cache_share: Option<f64>,
    cwd: &'a Path,
    worktree: Option<PathBuf>,
    branch: Option<String>,
    parent_session: &'a str,
    session_file: PathBuf,
}

/// Public.
#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct ChangesJson<'a> {
    state: ChangesState,
    #[serde(flatten)]
    size: Option<ChangesSize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<&'a CommitId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    merged: bool,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    left_out: &'a [PathBuf],
}

impl ChangesJson<'_> {
    fn of(standing: &Standing) -> ChangesJson<'_> {
        ChangesJson {
            state: standing.state(),
            size: standing.size,
            commit: standing.commit(),
            merged: standing.place == Place::Merged,
            left_out: &standing.left_out,
        }
    }
}

/// One agent, with its standing and the summary of its last result as they are now.
pub fn made_current(home: &Home, mut agent: Agent) -> Agent {
    refresh(home, std::slice::from_mut(&mut agent));
    if let Err(error) = crate::workspace::summary::bring_up_to_date(&mut agent, &Job::default()) {
        output::complain(&format!("What is shown of its changes may be out of date: {error:#}"));
    }
    agent
}

pub fn json(agent: &Agent) -> AgentJson<'_> {
    let (run, plan) = (agent.run(), agent.spec.worktree.as_ref());
    AgentJson {
        id: agent.short_id(),
        name: &agent.name,
        status: run.status(),
        cause: run.end.as_ref().and_then(|end| cause::describe(agent, end, None)),
        cause_code: run.cause().map(Cause::code),
        question: run.question(),
        check: agent.check(),
        changes: agent.changes.as_ref().map(ChangesJson::of),
        delivered: !agent.is_outstanding(),
        taken_over: agent.taken_over_at.is_some(),
        task: &run.task,
        first_task: agent.task(),
        batch: agent.item.as_ref().map(|item| item.batch.as_str()),
        item: agent.item.as_ref().map(|item| item.text.as_str()),
        attempt: agent.attempt.as_ref().map(|attempt| attempt.number),
        from: agent.on_top_of().map(|first| first.name.as_str()),
        fork: agent.spec.fork.is_some(),
        template: agent.spec.template.as_deref(),
        model: agent.spec.model_name(),
        started_at: run.started_at,
        ended_at: run.end.as_ref().map(|end| end.at),
        tokens: agent.runs.iter().map(|run| run.usage.total_tokens).sum(),
        cost_usd: agent.cost(),
        cache_share: run.usage.cache_share(),
        cwd: &agent.spec.cwd,
        // One that is starting has none yet, and a script may ask at once.
        worktree: Some(agent.worktree_path()).filter(|path| plan.is_some() && (agent.is_active() || path.exists())),
        branch: plan
            .map(|plan| store::workspace::read(agent, plan).map_or(plan.branch.clone(), |record| record.branch)),
        parent_session: &agent.parent,
        session_file: agent.session_file(),
    }
}
