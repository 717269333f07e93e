//! Stored agents as the command line finds and reports them.

use super::output;
use crate::home::{Home, config::Config};
use crate::model::{Agent, Cause, Check, Millis, Status};
use crate::store::Stored;
use crate::store::orphans::mark_orphans;
use crate::wording::cause;
use anyhow::Result;
use std::path::{Path, PathBuf};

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

pub fn stored(home: &Home) -> Result<Vec<Agent>> {
    // A slip in the configuration must not keep anyone from stopping an agent.
    let config = Config::read(home).unwrap_or_else(|error| {
        output::complain(&format!("{error:#}"));
        Config::salvage(home)
    });
    let Stored { agents, warnings } = Stored::of_all(&config.storage(home))?;
    warnings.iter().for_each(|warning| output::complain(warning));
    Ok(agents)
}

/// As `stored`, with runs that lost their supervisor shown as failed.
pub fn current(home: &Home) -> Result<Vec<Agent>> {
    let mut agents = stored(home)?;
    mark_orphans(home, &mut agents);
    Ok(agents)
}

pub fn is_here(agent: &Agent) -> bool {
    same_file::is_same_file(&agent.spec.cwd, Path::new(".")).unwrap_or(false)
}

/// By id or name. This folder's agents come first.
pub fn find(mut agents: Vec<Agent>, target: &str) -> Result<Agent> {
    let target = target.trim_start_matches('/');
    agents.retain(|agent| agent.name == target || agent.short_id() == target || agent.id == target);
    if agents.iter().any(is_here) {
        agents.retain(is_here);
    }
    let candidate = |agent: &Agent| {
        format!(
            "\n  {}  {}  {}  session {}",
            agent.short_id(),
            agent.run().status().word(),
            agent.spec.cwd.display(),
            agent.parent
        )
    };
    let (exit_code, message) = match agents.len() {
        1 => return Ok(agents.remove(0)),
        0 => (3, format!("There is no agent \"{target}\". `offshoot list --all` shows them all.")),
        _ => (
            4,
            format!(
                "Several agents are called \"{target}\". Use an id:{}",
                agents.iter().map(candidate).collect::<String>()
            ),
        ),
    };
    Err(Unfound { exit_code, message }.into())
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
    delivered: bool,
    task: &'a str,
    first_task: &'a str,
    fork: bool,
    template: Option<&'a str>,
    model: String,
    started_at: Option<Millis>,
    ended_at: Option<Millis>,
    tokens: u64,
    cost_usd: f64,
    cache_share: Option<f64>,
    cwd: &'a Path,
    parent_session: &'a str,
    session_file: PathBuf,
}

pub fn json(agent: &Agent) -> AgentJson<'_> {
    let run = agent.run();
    AgentJson {
        id: agent.short_id(),
        name: &agent.name,
        status: run.status(),
        cause: run.end.as_ref().and_then(|end| cause::describe(agent, end, None)),
        cause_code: run.cause().map(Cause::code),
        question: run.question(),
        check: run.check.as_ref(),
        delivered: !agent.is_outstanding(),
        task: &run.task,
        first_task: agent.task(),
        fork: agent.spec.fork.is_some(),
        template: agent.spec.template.as_deref(),
        model: agent.spec.model_name(),
        started_at: run.started_at,
        ended_at: run.end.as_ref().map(|end| end.at),
        tokens: agent.runs.iter().map(|run| run.usage.total_tokens).sum(),
        cost_usd: agent.cost(),
        cache_share: run.usage.cache_share(),
        cwd: &agent.spec.cwd,
        parent_session: &agent.parent,
        session_file: agent.session_file(),
    }
}
