//! `apply`, `check`, `resolve` and `discard`: a supervisor does them, so that no run starts meanwhile.

use super::selection::{Chosen, Selection};
use super::status_line::StatusLine;
use super::{agents, follow, output, terminal};
use crate::home::Home;
use crate::model::{Actor, Agent, ApplyOptions, LandAction, RunId, Target, short_id};
use crate::os::job::Job;
use crate::protocol::request::{self, Numbered};
use crate::protocol::{Env, Frame, LandOutcome, LandResult, LandTarget, Landed, LandedAgent, Repaired, Runtime};
use crate::wording::{Reader, landing};
use crate::workspace::git::Git;
use anyhow::{Result, bail, ensure};
use std::path::Path;

/// Where changes land, for `apply` and for `run --apply`.
#[derive(clap::Args, Clone, Default)]
pub struct TargetArgs {
    /// Make one commit for each agent on the current branch
    #[arg(long)]
    pub commit: bool,
    /// Make those commits on a new branch from HEAD, and leave your files alone
    #[arg(long, value_name = "NAME")]
    pub branch: Option<String>,
}

impl TargetArgs {
    pub fn target(&self) -> Target {
        self.branch.clone().map_or(if self.commit { Target::Commit } else { Target::Files }, Target::Branch)
    }
}

#[derive(clap::Args)]
pub struct ApplyArgs {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    target: TargetArgs,
    /// The commit message, in place of the one that the agent proposed
    #[arg(short, long, value_name = "TEXT")]
    message: Option<String>,
    /// Take the last apply back, and keep your edits since
    #[arg(long, conflicts_with_all = ["commit", "branch", "message", "paths"])]
    undo: bool,
    /// Apply without checking the result, also changes that failed their check. With --undo, leave the files in which
    /// you have edited the same lines
    #[arg(long)]
    force: bool,
    /// Have the agents repair the changes that conflict or fail together, one at a time, and land those too
    #[arg(long, conflicts_with_all = ["force", "undo", "branch"])]
    resolve: bool,
    /// Print what came of each agent as JSON
    #[arg(long)]
    json: bool,
    /// Only these files land. ':!FILE' leaves one out
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<String>,
}

#[derive(clap::Args)]
pub struct ResolveArgs {
    /// A name or id
    agent: String,
}

#[derive(clap::Args)]
pub struct DiscardArgs {
    #[command(flatten)]
    selection: Selection,
    /// Also delete work that cannot be brought back
    #[arg(long)]
    force: bool,
}

pub async fn apply(home: &Home, args: ApplyArgs) -> Result<()> {
    let action = if args.undo { LandAction::Undo } else { LandAction::Apply };
    let chosen = args.selection.choose(home)?;
    let prefix = if args.paths.is_empty() {
        Default::default()
    } else {
        Git::discover(Path::new("."), "--show-prefix", &Job::default()).unwrap_or_default()
    };
    let paths = args.paths.iter().map(|path| from_top(path, &prefix.to_string_lossy())).collect();
    let options = ApplyOptions { target: args.target.target(), message: args.message, paths };
    run(home, &chosen, LandOrder { action, force: args.force, repairs: args.resolve, options }, args.json).await
}

pub async fn check(home: &Home, selection: Selection) -> Result<()> {
    run(home, &selection.choose(home)?, LandOrder::to(LandAction::Check), false).await
}

pub async fn resolve(home: &Home, ResolveArgs { agent }: ResolveArgs) -> Result<()> {
    run(home, &Chosen::named(vec![agents::named(home, &agent)?]), LandOrder::to(LandAction::Resolve), false).await
}

pub async fn discard(home: &Home, DiscardArgs { selection, force }: DiscardArgs) -> Result<()> {
    run(home, &selection.choose(home)?, LandOrder { force, ..LandOrder::to(LandAction::Discard) }, false).await
}

/// A pathspec that was typed in the subfolder `prefix`, as one from the top of the repository.
fn from_top(pathspec: &str, prefix: &str) -> String {
    let magic_length = match pathspec.strip_prefix(':') {
        Some(long) if long.starts_with('(') => long.find(')').map_or(0, |end| end + 2),
        Some(short) => 1 + short.len() - short.trim_start_matches(['!', '^', '/']).len(),
        None => 0,
    };
    let (magic, path) = pathspec.split_at(magic_length);
    let is_from_top = magic.contains('/') || magic.contains("top") || Path::new(path).is_absolute();
    format!("{magic}{}{path}", if is_from_top { "" } else { prefix })
}

#[derive(Clone)]
pub struct LandOrder {
    pub action: LandAction,
    pub force: bool,
    /// Whether the changes that are held go back to their agents.
    pub repairs: bool,
    pub options: ApplyOptions,
}

impl LandOrder {
    pub fn to(action: LandAction) -> LandOrder {
        LandOrder { action, force: false, repairs: false, options: ApplyOptions::default() }
    }
}

/// Public: keys may be added, and none changed or removed.
#[derive(serde::Serialize)]
struct LandedJson<'a> {
    id: &'a str,
    name: &'a str,
    ok: bool,
    result: LandResult,
    reason: Option<&'a str>,
    files: &'a [std::path::PathBuf],
    commit: Option<&'a str>,
    check: Option<&'a crate::model::Check>,
    message: &'a str,
    joins: &'a [crate::model::Join],
    repairs: usize,
}

async fn run(home: &Home, chosen: &Chosen, order: LandOrder, as_json: bool) -> Result<()> {
    let action = order.action;
    let (mut status, mut was_interrupted) = (StatusLine::new(), false);
    let interrupt = async { was_interrupted = tokio::signal::ctrl_c().await.is_ok() };
    let landed = land(home, chosen, order, interrupt, |doing| status.draw(doing)).await?;
    status.clear();
    landed.skipped.iter().for_each(|skipped| output::tell(skipped));
    if landed.agents.is_empty() && action != LandAction::Resolve {
        output::tell(&landed.text);
        return if as_json { output::print("[]") } else { Ok(()) };
    }
    if as_json {
        let json = |one: &'_ LandedAgent| {
            let id = chosen.all().find(|agent| agent.id == one.id).map_or(short_id(&one.id), Agent::short_id);
            let LandedAgent { name, result, files, message, .. } = one;
            let (ok, reason, commit) = (one.outcome == LandOutcome::Done, one.reason.as_deref(), one.commit.as_deref());
            serde_json::json!(LandedJson {
                id,
                name,
                ok,
                result: *result,
                reason,
                files,
                commit,
                check: one.check.as_ref(),
                message,
                joins: &one.joins,
                repairs: one.repairs,
            })
        };
        output::print_json(&landed.agents.iter().map(json).collect::<Vec<_>>())?;
    } else if landed.outcome == LandOutcome::Done || landed.agents.len() > 1 {
        output::print(&landed.text)?;
    } else {
        ensure!(was_interrupted, landed.text);
        output::tell(&landed.text);
    }
    ensure!(landed.outcome == LandOutcome::Done, output::Exit(if was_interrupted { follow::INTERRUPTED } else { 1 }));
    Ok(())
}

/// One agent's supervisor does it for all. If `interrupt` comes first, it is cancelled.
pub async fn land(
    home: &Home,
    chosen: &Chosen,
    order: LandOrder,
    interrupt: impl Future,
    mut on_progress: impl FnMut(&str),
) -> Result<Landed> {
    let is_likely_due = |agent: &&Agent| agent.changes.as_ref().is_some_and(|changes| changes.invites(order.action));
    let Some(host) = chosen.named.first().or(chosen.all().find(is_likely_due)).or(chosen.scope.first()) else {
        return Ok(landing::nothing_due(order.action, None, Reader::Shell));
    };
    let in_scope = chosen.scope.iter().map(|agent| LandTarget { if_due: Some(true), ..LandTarget::of(agent) });
    let targets: Vec<_> = chosen.named.iter().map(LandTarget::of).chain(in_scope).collect();
    let mut runtime = Runtime { env: Env::of_this_process(), ..Runtime::default() };
    runtime.env.set("PI_CODING_AGENT_DIR", home.agent_dir.to_string_lossy());
    let terminal = if order.options.target == Target::Files { None } else { terminal::lend()? };
    runtime.terminal = terminal.as_ref().map(|lent| lent.socket.clone());
    let (run, mut interrupt, mut is_cancelled) = (RunId::random(), std::pin::pin!(interrupt), false);
    // A supervisor that dies is replaced, and its successor finds the landing whole or not begun.
    for _ in 0..3 {
        let request = request::Land {
            targets: targets.clone(),
            action: order.action,
            force: order.force,
            options: Some(order.options.clone()),
            by: Actor::Terminal,
            tools: Vec::new(),
            run: run.clone(),
            anchor: None,
            runtime: runtime.clone(),
            trust: None,
        };
        let request = if order.repairs { request::LandAndRepair { land: request }.into() } else { request.into() };
        let mut client = follow::open(home, &host.parent, request).await?;
        loop {
            tokio::select! {
                frame = client.next() => match frame? {
                    Some(Frame::Reply { id: 1, reply }) if order.repairs => {
                        return Ok(serde_json::from_str::<Repaired>(reply.get())?.landed);
                    }
                    Some(Frame::Reply { id: 1, reply }) => return Ok(serde_json::from_str(reply.get())?),
                    Some(Frame::Error { message, .. }) => bail!(message),
                    Some(Frame::Progress { text, .. }) => on_progress(&text),
                    Some(_) => {}
                    None => break,
                },
                _ = &mut interrupt, if !is_cancelled => {
                    is_cancelled = true;
                    client.send(&Numbered { id: 2, request: request::Cancel { request: 1 }.into() }).await?;
                }
            }
        }
        ensure!(!is_cancelled, output::Exit(follow::INTERRUPTED));
    }
    bail!("The supervisor keeps ending. `offshoot doctor --report` shows its log.")
}

#[test]
fn a_path_is_read_from_the_folder_it_was_typed_in() {
    let cases = [
        ("a", "sub/a"),
        (":!a", ":!sub/a"),
        (":(exclude)../a", ":(exclude)sub/../a"),
        (":/a", ":/a"),
        (":!/a", ":!/a"),
    ];
    for (typed, meant) in cases {
        assert_eq!(from_top(typed, "sub/"), meant);
    }
}
