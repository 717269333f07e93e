//! `offshoot run --attempts`: one task for several agents, of which at most one lands.

use super::landing;
use super::order::RunOrder;
use crate::change::due;
use crate::cli::outcome::{Layout, Outcome, RunExit};
use crate::cli::status_line::StatusLine;
use crate::cli::{follow, list, output};
use crate::ipc::client::Client;
use crate::model::{Agent, AgentId, Attempt, new_id};
use crate::protocol::{Caller, request};
use crate::store::{self, Stored};
use crate::wording::{Reader, receipt};
use anyhow::{Context, Result, ensure};
use tokio::sync::watch;
use tokio::task::JoinSet;

/// `name` is the group's.
pub async fn run(order: &RunOrder, parent: &str, caller: Caller, name: &str, message: String) -> Result<()> {
    let spawns = plan(order, caller, &free_name(order, parent, name)?, message)?;
    let (ctrl_c, mut ids) = (follow::ctrl_c(), Vec::new());
    for spawn in spawns {
        let receipt = Client::call(&order.home, parent, spawn).await;
        let receipt =
            if ids.is_empty() { receipt? } else { receipt.context("Only the earlier attempts have started")? };
        // The others' notes would say much the same.
        output::tell(&if ids.is_empty() { receipt.text } else { receipt.headline });
        if order.args.detach {
            order.print_started(&receipt.agent)?;
        }
        ids.push(receipt.agent.id);
    }
    if order.args.detach { Ok(()) } else { follow(order, parent, ids, ctrl_c).await }
}

/// `wanted`, with a number if it is taken and the user has not chosen it.
fn free_name(order: &RunOrder, parent: &str, wanted: &str) -> Result<String> {
    let stored = Stored::of_parent(&order.config.storage(&order.home), parent)?.agents;
    let holder = |name: &str| {
        stored.iter().find(|agent| agent.name.strip_prefix(name).is_some_and(|rest| rest.starts_with('/')))
    };
    let (mut name, mut number) = (wanted.to_owned(), 1);
    while let Some(agent) = holder(&name) {
        ensure!(order.args.name.is_none(), receipt::name_taken(&agent.name, Reader::Shell));
        number += 1;
        name = format!("{wanted}-{number}");
    }
    Ok(name)
}

/// Refuses what it can before the first one starts.
fn plan(order: &RunOrder, caller: Caller, group: &str, message: String) -> Result<Vec<request::Spawn>> {
    let (of, group_id, mut models) = (order.args.attempts.unwrap_or(1), new_id(), order.args.model.iter().cycle());
    let plan_one = |number| {
        let attempt = Attempt { group: group.to_owned(), group_id: group_id.clone(), number, of };
        let mut spawn =
            order.spawn(caller.clone(), &attempt.agent_id(), format!("{group}/{number}"), message.clone(), None);
        spawn.options.model = models.next().cloned();
        let mut plan = crate::launch::plan_fresh(&order.home, &order.config, &caller, &spawn.options)?;
        if let Some(shell) = &mut spawn.shell {
            shell.attempt = Some(attempt);
            plan.obey(shell);
        }
        ensure!(plan.wants_worktree, "Each attempt needs a worktree, and this template gives none. Use another.");
        ensure!(
            !order.args.apply || plan.spec.check.is_some(),
            "Only a check can choose among attempts. Add --check, or leave out --apply and choose yourself."
        );
        Ok(spawn)
    };
    (1..=of).map(plan_one).collect()
}

fn may_win(agent: &Agent) -> bool {
    due::lands_by_itself(agent) && agent.check().is_some_and(|check| check.passed && check.changed_tests.is_empty())
}

fn has_won(outcome: &Outcome) -> bool {
    matches!(outcome.applied, Some(Ok(_)))
}

async fn follow(order: &RunOrder, parent: &str, ids: Vec<AgentId>, ctrl_c: impl Future) -> Result<()> {
    let (stop, mut settling, count) = (watch::Sender::new(false), JoinSet::new(), ids.len());
    for id in ids {
        let (home, parent, mut stopped) = (order.home.clone(), parent.to_owned(), stop.subscribe());
        settling.spawn(async move { follow::settled_or_stopped(&home, &parent, &id, stopped.changed(), |_| {}).await });
    }
    let (mut ctrl_c, mut line, mut outcomes) = (std::pin::pin!(ctrl_c), StatusLine::new(), Vec::<Outcome>::new());
    loop {
        line.draw(&format!("{} of {count} attempts have ended", outcomes.len()));
        let agent = tokio::select! {
            biased;
            _ = &mut ctrl_c, if !*stop.borrow() => {
                stop.send_replace(true);
                continue;
            }
            settled = settling.join_next() => match settled {
                Some(agent) => agent??,
                None => break,
            },
        };
        if order.args.apply && !*stop.borrow() && may_win(&agent) && !outcomes.iter().any(has_won) {
            outcomes
                .extend(landing::apply(&order.home, vec![agent], order.target(), &mut |doing| line.draw(doing)).await?);
        } else {
            outcomes.push(Outcome::of(agent));
        }
    }
    line.clear();
    let run_exit = report(order, outcomes).await?;
    ensure!(run_exit == RunExit::Done || !*stop.borrow(), output::Exit(follow::INTERRUPTED));
    run_exit.exit()
}

async fn report(order: &RunOrder, mut outcomes: Vec<Outcome>) -> Result<RunExit> {
    outcomes.sort_by_key(|outcome| outcome.agent.attempt.as_ref().map(|attempt| attempt.number));
    let has_winner = outcomes.iter().any(has_won);
    for outcome in &mut outcomes {
        // It may have been discarded since it ended.
        outcome.agent = store::with_changes(std::mem::take(&mut outcome.agent));
        match () {
            () if order.args.format.json => outcome.print(Layout::Json)?,
            () if has_won(outcome) => outcome.print(Layout::Bare)?,
            () if !has_winner => outcome.print(Layout::Item)?,
            () => {}
        }
        follow::acknowledge(&order.home, &outcome.agent).await?;
    }
    let exits: Vec<_> = outcomes.iter().map(Outcome::run_exit).collect();
    let attempts: Vec<_> = outcomes.into_iter().map(|outcome| outcome.agent).collect();
    output::tell(&list::compare(&attempts)?);
    if has_winner {
        return Ok(RunExit::Done);
    } else if order.args.apply {
        output::tell("Nothing was applied: no attempt passed with its tests as they were, and could land.");
    }
    if attempts.iter().any(Agent::has_waiting_changes) {
        output::tell("`offshoot diff NAME` shows one. `offshoot apply NAME` brings it in, and discards the others.");
    }
    let counts = |run_exit: &RunExit| !order.args.apply || *run_exit != RunExit::Done;
    Ok(exits.into_iter().filter(counts).min().unwrap_or(RunExit::Failed))
}
