//! The flags of `offshoot run`, and the requests that they become.

use crate::cli::output::{self, Format};
use crate::cli::probe::probe;
use crate::cli::project::Project;
use crate::home::{Home, config::Config};
use crate::launch::catalog::Catalog;
use crate::model::{AgentId, Item, Slots};
use crate::protocol::{Caller, ShellOrder, SpawnOptions, request};
use crate::state::check_name;
use anyhow::Result;
use serde_json::Value;
use std::num::NonZeroUsize;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The task; piped input is attached to it. Without it, or as -, stdin is the task
    pub task: Option<String>,
    /// A name for the agent or the batch [default: from the task]
    #[arg(short, long)]
    pub name: Option<String>,
    /// A template; `offshoot templates` lists them
    #[arg(short, long, value_name = "NAME")]
    pub template: Option<String>,
    /// A model, as for `pi --model` [default: the template's, or Pi's]
    #[arg(short, long)]
    pub model: Option<String>,
    /// off, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL")]
    pub thinking: Option<String>,
    /// Work in a git worktree of its own
    #[arg(short, long)]
    worktree: bool,
    /// Work on your files, where a built-in template would use a worktree
    #[arg(long, conflicts_with_all = ["worktree", "apply"])]
    no_worktree: bool,
    /// A shell command that judges the work; a failure goes back to the agent. An item is in $OFFSHOOT_ITEM
    #[arg(long, value_name = "COMMAND")]
    pub check: Option<String>,
    /// Work in a worktree, and bring changes that passed into your files
    #[arg(long)]
    pub apply: bool,
    /// A JSON Schema that the answer must fit; the answer is then bare JSON
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// Interrupt a run that has cost more than this
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_cost: Option<f64>,
    /// Print the agent's id and return; `offshoot wait` gets the result
    #[arg(short, long, conflicts_with_all = ["each", "apply"])]
    pub detach: bool,
    #[command(flatten)]
    pub format: Format,

    /// An agent for each line of stdin, which replaces {} in the task. The same command again goes on
    #[arg(long, requires = "task", help_heading = "Batches")]
    pub each: bool,
    /// Items end in NUL, as from `find -print0`
    #[arg(short = '0', long, requires = "each", help_heading = "Batches")]
    pub null: bool,
    /// How many run at once [default: limits.concurrentAgents]
    #[arg(short, long, value_name = "COUNT", requires = "each", help_heading = "Batches")]
    jobs: Option<NonZeroUsize>,
    /// Start no more items once the whole batch has cost this much
    #[arg(long, value_name = "USD", value_parser = dollars, requires = "each", help_heading = "Batches")]
    pub budget: Option<f64>,
    /// Run the items that failed before again
    #[arg(long, requires = "each", help_heading = "Batches")]
    pub retry_failed: bool,
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse().ok().filter(|amount: &f64| amount.is_finite() && *amount > 0.0);
    amount.ok_or("expected dollars above 0, such as 2.50")
}

pub struct Order {
    pub home: Home,
    pub config: Config,
    pub project: Project,
    pub args: Args,
    pub schema: Option<Value>,
}

impl Order {
    /// Refuses what it can before any input is read.
    pub fn new(home: &Home, mut args: Args, project: Project) -> Result<Order> {
        args.name = args.name.as_deref().map(check_name).transpose()?.map(str::to_owned);
        let schema = args.schema.as_deref().map(crate::launch::schema::read).transpose()?;
        let config = Config::read(home)?;
        config.warnings.iter().for_each(|warning| output::complain(warning));
        if args.each && args.check.as_ref().is_some_and(|check| check.contains("{}")) {
            output::complain("{} is not replaced in --check. The item is in \"$OFFSHOOT_ITEM\".");
        }
        Ok(Order { home: home.clone(), config, project, args, schema })
    }

    pub fn worktree(&self) -> Option<bool> {
        let Args { worktree, apply, no_worktree, .. } = self.args;
        (worktree || apply || no_worktree).then_some(!no_worktree)
    }

    pub fn jobs(&self) -> usize {
        let Slots { agents, .. } = self.config.slots();
        self.args.jobs.map_or(agents, usize::from)
    }

    pub async fn caller(&self) -> Result<Caller> {
        let cwd = &self.project.cwd;
        // Whether the project's templates apply is known only once Pi has said whether it trusts the project.
        let template_model = |project| {
            let name = self.args.template.as_ref()?;
            Catalog::read(&self.home, &self.config, project).get(name)?.model.clone()
        };
        let models = [self.args.model.clone(), template_model(None), template_model(Some(cwd))];
        let mut caller = probe(&self.home, cwd, &models.into_iter().flatten().collect::<Vec<_>>()).await?;
        // The scope bounds what a model or a project chooses, and not the user.
        caller.has_model_scope &= self.args.model.is_none();
        Ok(caller)
    }

    pub fn spawn(
        &self,
        caller: Caller,
        id: &AgentId,
        name: String,
        message: String,
        item: Option<Item>,
    ) -> request::Spawn {
        let Args { template, model, thinking, check, max_cost, .. } = &self.args;
        let options = SpawnOptions {
            template: template.clone(),
            model: model.clone(),
            thinking: thinking.clone(),
            worktree: self.worktree(),
            ..SpawnOptions::default()
        };
        let shell = ShellOrder {
            agent: id.clone(),
            may_rename: item.is_some() || self.args.name.is_none(),
            item,
            check: check.clone(),
            schema: self.schema.clone(),
            cost_usd: *max_cost,
        };
        request::Spawn { run: id.clone(), call: String::new(), name, message, options, caller, shell: Some(shell) }
    }
}
