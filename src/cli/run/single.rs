//! One task, from its start to its answer.

use super::order::RunOrder;
use super::{attempts, input, landing};
use crate::cli::outcome::{Layout, Outcome, RunExit};
use crate::cli::status_line::StatusLine;
use crate::cli::{follow, output};
use crate::ipc::client::Client;
use crate::launch::name_from;
use crate::model::AgentId;
use crate::os::wall_clock;
use crate::protocol::AgentView;
use crate::state::check_message;
use crate::supervisor::tidy;
use anyhow::Result;
use std::cell::Cell;

pub async fn run(order: RunOrder) -> Result<()> {
    let RunOrder { home, args, .. } = &order;
    let task = args.task.as_deref().filter(|task| *task != "-");
    let message = input::message(task)?;
    check_message(&message)?;
    let id = AgentId::random();
    let parent = order.parent();
    order.wait_for_first(&parent).await?;
    let (caller, tidied) = tokio::join!(order.caller(), tidy::run(home, &order.config, ""));
    tidied.unwrap_or_else(|error| output::complain(&format!("{error:#}")));
    let name = args.name.clone().unwrap_or_else(|| name_from(task.unwrap_or(&message), "agent"));
    if args.attempts.is_some() {
        return attempts::run(&order, &parent, caller?, &name, message).await;
    }
    let spawn = order.spawn(caller?, &id, name, message, None);

    let (ctrl_c, was_interrupted) = (follow::ctrl_c(), Cell::new(false));
    let receipt = Client::call(home, &parent, spawn).await?;
    output::tell(&receipt.text);
    if args.detach {
        return order.print_started(&receipt.agent);
    }
    let interrupt = async {
        ctrl_c.await;
        was_interrupted.set(true);
    };
    let mut line = StatusLine::new();
    let agent = follow::settled_or_stopped(home, &parent, &id, interrupt, |view| line.draw(&progress(view))).await?;
    let outcome = match args.apply && crate::change::due::lands_by_itself(&agent) {
        true => landing::apply(home, vec![agent], order.target(), &mut |doing| line.draw(doing)).await?.remove(0),
        false => Outcome::of(agent),
    };
    line.clear();
    outcome.print(if args.format.json { Layout::Json } else { Layout::Bare })?;
    follow::acknowledge(home, &outcome.agent).await?;
    match outcome.run_exit() {
        RunExit::Failed if was_interrupted.get() => Err(output::Exit(follow::INTERRUPTED).into()),
        run_exit => run_exit.exit(),
    }
}

fn progress(view: &AgentView) -> String {
    let Some(start) = view.started_at else { return format!("queued  {}", view.activity) };
    let time = output::duration(wall_clock().saturating_sub(start));
    format!("{time}  ${:.2}  {}", view.usage.cost.total, view.activity)
}
