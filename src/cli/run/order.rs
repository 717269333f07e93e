//! The flags of `offshoot run`, and the requests that they become.

use crate::cli::output::{self, Format};
use crate::cli::probe::probe;
use crate::cli::project::Project;
use crate::cli::{agents, follow};
use crate::home::{Home, config::Config};
use crate::ipc::address::{endpoint, supervisor_lives};
use crate::launch::{catalog::Catalog, search};
use crate::model::{Agent, AgentId, Item, RunId, Slots, Target, Trust, shell_parent, shell_parent_under};
use crate::protocol::{AgentView, Caller, ProcessLimits, ShellOrder, SpawnOptions, request};
use crate::state::check_name;
use crate::wording::text;
use anyhow::{Result, bail, ensure};
use serde_json::Value;
use std::path::{Path, PathBuf};

/// Every item under way may have to queue, and the queue holds no more.
const MAX_JOBS: usize = 1000;
const MAX_ATTEMPTS: u32 = 16;
/// What Pi gives as its provider when it has no model.
const NO_PROVIDER: &str = "unknown";

#[derive(clap::Args)]
pub struct Args {
    /// The task; piped input is attached to it. Without it, or as -, stdin is the task
    pub task: Option<String>,
    /// Catches words after the task, so that they are refused with advice.
    #[arg(hide = true, value_parser = stray_word, value_name = "MORE")]
    _stray: Vec<String>,
    /// A name for the agent or the batch [default: from the task]
    #[arg(short, long)]
    pub name: Option<String>,
    /// A template; `offshoot templates` lists them
    #[arg(short, long, value_name = "NAME")]
    pub template: Option<String>,
    /// A model, as for `pi --model` [default: the template's, or Pi's]. Attempts take several in turn
    #[arg(short, long)]
    pub model: Vec<String>,
    /// off, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL")]
    pub thinking: Option<String>,
    /// Work in a git worktree of its own
    #[arg(short, long)]
    worktree: bool,
    /// Work on your files, where a built-in template would use a worktree
    #[arg(long, conflicts_with_all = ["worktree", "apply", "from", "attempts"])]
    no_worktree: bool,
    /// Start from this agent's waiting changes, once it has finished
    #[arg(long, value_name = "AGENT", conflicts_with = "each")]
    from: Option<String>,
    /// Try the task this many times at once, each in a worktree. Applying one discards the others
    #[arg(long, value_name = "COUNT", value_parser = attempts, conflicts_with = "each")]
    pub attempts: Option<u32>,
    /// A shell command that judges the work; a failure goes back to the agent. An item is in $OFFSHOOT_ITEM
    #[arg(long, value_name = "COMMAND")]
    pub check: Option<String>,
    /// Work in a worktree, and bring changes that passed into your files
    #[arg(long)]
    pub apply: bool,
    /// With --apply: make a commit for each agent on the current branch
    #[arg(long, requires = "apply")]
    commit: bool,
    /// A JSON Schema that the answer must fit; the answer is then bare JSON
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// Interrupt a run that has cost more than this
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub max_cost: Option<f64>,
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
    #[arg(short, long, value_name = "COUNT", value_parser = jobs, requires = "each", help_heading = "Batches")]
    jobs: Option<usize>,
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

fn jobs(text: &str) -> Result<usize, String> {
    text.parse().ok().filter(|jobs| (1..=MAX_JOBS).contains(jobs)).ok_or(format!("expected 1 to {MAX_JOBS}"))
}

fn attempts(text: &str) -> Result<u32, String> {
    text.parse().ok().filter(|count| (2..=MAX_ATTEMPTS).contains(count)).ok_or(format!("expected 2 to {MAX_ATTEMPTS}"))
}

fn stray_word(_: &str) -> Result<String, &'static str> {
    Err("the task is one argument. Put it in quotes, and a flag's value too if that has spaces")
}

pub struct RunOrder {
    pub home: Home,
    pub config: Config,
    pub project: Project,
    pub args: Args,
    pub schema: Option<Value>,
    /// The agent that `--from` names.
    first: Option<Agent>,
}

impl RunOrder {
    /// Refuses what it can before any input is read.
    pub fn new(home: &Home, mut args: Args, project: Project) -> Result<RunOrder> {
        args.name = args.name.as_deref().map(check_name).transpose()?.map(str::to_owned);
        let schema = args.schema.as_deref().map(crate::launch::schema::read).transpose()?;
        let config = Config::read(home)?;
        config.warnings.iter().for_each(|warning| output::complain(warning));
        if args.each && args.check.as_ref().is_some_and(|check| check.contains("{}")) {
            output::complain("{} is not replaced in --check. The item is in \"$OFFSHOOT_ITEM\".");
        }
        let models = args.model.len();
        ensure!(
            models <= args.attempts.unwrap_or(1) as usize,
            "{models} models need --attempts {models} or more. Add that, or name one model."
        );
        let first = args.from.as_deref().map(|target| agents::named(home, target)).transpose()?;
        let order = RunOrder { home: home.clone(), config, project, args, schema, first };
        order.template_model(Some(&order.project.cwd))?;
        Ok(order)
    }

    /// The shells of a project share a supervisor, unless the one that is running cannot give this shell's limits.
    pub fn parent(&self) -> String {
        let usual = shell_parent(self.project.identity());
        let own = ProcessLimits::of_this_process();
        let is_too_limited = endpoint(&self.home, &usual).is_some_and(|published| !published.limits.can_give(&own));
        if is_too_limited && supervisor_lives(&self.home, &usual) {
            return shell_parent_under(self.project.identity(), &own.ceiling());
        }
        usual
    }

    pub fn worktree(&self) -> Option<bool> {
        let Args { worktree, apply, no_worktree, attempts, .. } = self.args;
        (worktree || apply || no_worktree || attempts.is_some()).then_some(!no_worktree)
    }

    pub fn target(&self) -> Target {
        if self.args.commit { Target::Commit } else { Target::Files }
    }

    /// A supervisor holds an agent back only for another of its own, so this command waits for any other.
    pub async fn wait_for_first(&self, parent: &str) -> Result<()> {
        let is_awaited = |first: &&Agent| first.is_active() && first.parent != parent && !self.args.detach;
        let Some(first) = self.first.as_ref().filter(is_awaited) else { return Ok(()) };
        output::tell(&format!("Waiting for {}.", first.name));
        let first = follow::settled(&self.home, &first.parent, &first.id, |_| {}).await?;
        ensure!(
            !first.has_failed() && first.run().question().is_none(),
            "Nothing was started, since {} did not finish its task.",
            first.name
        );
        Ok(())
    }

    /// For `--detach`.
    pub fn print_started(&self, agent: &AgentView) -> Result<()> {
        match self.args.format.json {
            true => output::print_json(&agents::json(&agents::named(&self.home, &agent.id)?)),
            false => output::print(&agent.short_id),
        }
    }

    pub fn jobs(&self) -> usize {
        let Slots { agents, .. } = self.config.slots();
        self.args.jobs.unwrap_or(agents)
    }

    /// Fails if there is no such template among the user's and those of `project`.
    fn template_model(&self, project: Option<&Path>) -> Result<Option<String>> {
        let Some(name) = &self.args.template else { return Ok(None) };
        let catalog = Catalog::read(&self.home, &self.config, project);
        if let Some(template) = catalog.get(name) {
            return Ok(template.model.clone());
        }
        let nearest = search::rank(&catalog.templates.iter().collect::<Vec<_>>(), name);
        let guess = nearest.first().map(|template| format!(" Did you mean {}?", template.name)).unwrap_or_default();
        let name = text::one_line(name, 80);
        bail!("There is no template \"{name}\".{guess} `offshoot templates` lists them, and files that were skipped.")
    }

    pub async fn caller(&self) -> Result<Caller> {
        let cwd = &self.project.cwd;
        // Whether the project's templates apply is known only once Pi has said whether it trusts the project.
        let users_own = self.template_model(None).ok();
        let models = [users_own.clone().flatten(), self.template_model(Some(cwd))?];
        let models: Vec<_> = self.args.model.iter().cloned().chain(models.into_iter().flatten()).collect();
        let mut caller = probe(&self.home, cwd, &models).await?;
        caller.runtime.env = caller.runtime.env.with_own_limits();
        ensure!(
            users_own.is_some() || caller.trust != Trust::Withheld,
            "The template \"{}\" is this project's, and Pi does not trust the project. Start `pi` here, and trust it.",
            self.args.template.as_deref().unwrap_or_default()
        );
        ensure!(
            caller.provider != NO_PROVIDER || !caller.models.is_empty(),
            "Pi has no model that it can use. Start `pi` and use /login, or put your provider's API key in the environment."
        );
        // The scope bounds what a model or a project chooses, and not the user.
        caller.has_model_scope &= self.args.model.is_empty();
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
            model: model.first().cloned(),
            thinking: thinking.clone(),
            worktree: self.worktree(),
            ..SpawnOptions::default()
        };
        let shell = ShellOrder {
            agent: id.clone(),
            may_rename: item.is_some() || self.args.name.is_none(),
            item,
            attempt: None,
            check: check.clone(),
            schema: self.schema.clone(),
            cost_usd: *max_cost,
        };
        let (run, on_top_of) = (RunId::from(id.as_str()), self.first.as_ref().map(Agent::address));
        request::Spawn {
            run,
            call: String::new(),
            name,
            message,
            options,
            caller,
            on_top_of,
            by: None,
            shell: Some(shell),
        }
    }
}
