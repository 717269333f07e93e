//! One question that another verb puts to an agent, in the current folder.

use super::order::{Args, RunOrder};
use crate::cli::follow;
use crate::cli::project::Project;
use crate::home::Home;
use crate::ipc::client::Client;
use crate::launch::find_template;
use crate::model::AgentId;
use crate::os::platform::Terminations;
use crate::store;
use crate::wording::{Reader, cause};
use anyhow::{Context, Result, bail, ensure};
use clap::FromArgMatches;
use serde_json::Value;

const TEMPLATE: &str = "explore";
const LARGEST_ANSWER: u64 = 64 << 10;

pub struct Question {
    /// The agent's name, which gets a number if it is taken.
    pub name: &'static str,
    pub text: String,
    /// A JSON Schema that the answer must fit.
    pub schema: Value,
    /// As for `pi --model`. Pi's own is the default.
    pub model: Option<String>,
}

/// The agent can only read. Ctrl-C stops it.
pub async fn consult(home: &Home, question: Question) -> Result<Value> {
    super::ensure_no_agent()?;
    let command = <Args as clap::Args>::augment_args(clap::Command::new("run"));
    let mut args = Args::from_arg_matches(&command.try_get_matches_from(["run", "--no-worktree", "-t", TEMPLATE])?)?;
    args.model.extend(question.model);
    let mut order = RunOrder::new(home, args, Project::here()?)?;
    order.schema = Some(question.schema);
    let caller = order.caller().await?;
    let template = find_template(home, &order.config, TEMPLATE, &caller.cwd, caller.trust)?;
    ensure!(
        template.tools.read_only,
        "The template {} may write, so no agent was asked. Give it `readonly: true`",
        template.file.display()
    );

    let id = AgentId::random();
    let parent = order.parent();
    let mut terminations = Terminations::listen();
    let ctrl_c = follow::ctrl_c();
    Client::call(home, &parent, order.spawn(caller, &id, question.name.into(), question.text, None)).await?;
    let interrupt = async {
        tokio::select! {
            () = ctrl_c => {}
            () = terminations.next() => {}
        }
    };
    let agent = follow::settled_or_stopped(home, &parent, &id, interrupt, |_| {}).await?;
    follow::acknowledge(home, &agent).await?;
    if let Some(why) = agent.run().end.as_ref().and_then(|end| cause::describe(&agent, end, Some(Reader::Shell))) {
        bail!("The agent gave no answer. {why}");
    }
    let answer = store::read_answer(&agent, agent.runs.len() - 1, LARGEST_ANSWER)?;
    serde_json::from_str(&answer).context("The agent's answer cannot be read")
}
