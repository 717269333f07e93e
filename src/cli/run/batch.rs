//! `offshoot run --each`: offers the items to a group in the supervisor, does what that asks, and prints the outcomes.

use super::group::{Group, News};
use super::input::Items;
use super::item::{Item, why_not_resumable};
use super::landing;
use super::order::RunOrder;
use super::progress::Tally;
use crate::cli::outcome::{Layout, Outcome};
use crate::cli::status_line::StatusLine;
use crate::cli::{follow, output};
use crate::launch::name_from;
use crate::model::{Agent, GroupEnd, GroupRules, Turn, batch_parent, new_id};
use crate::os::wall_clock;
use crate::protocol::Caller;
use crate::store::batch::{Batch, Definition};
use crate::supervisor::tidy;
use crate::wording::text;
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::cell::Cell;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::IsTerminal;
use std::rc::Rc;
use std::time::{Duration, Instant};
use tokio::sync::OnceCell;
use tokio::task::{JoinSet, LocalSet};
use tokio::time::sleep_until;

/// An item's name is the batch's and more.
const MAX_NAME: usize = 60;
const REDRAW: Duration = Duration::from_millis(200);
/// Items that end within this time of each other land together.
const GATHERING: Duration = Duration::from_millis(100);
/// No more items are read while this many wait to land.
const MAX_TO_LAND: usize = 256;

pub async fn run(order: RunOrder) -> Result<()> {
    super::open_files::make_room(order.jobs())?;
    let batch = open(&order)?;
    let tidied = tidy::run(&order.home, &order.config, &batch.parent).await;
    tidied.unwrap_or_else(|error| output::complain(&format!("{error:#}")));
    let mut line = StatusLine::new();
    if std::io::stdin().is_terminal() {
        output::complain("Reading items from the terminal, one on each line. Ctrl-D ends them.");
        // The progress bar would be drawn over what is typed.
        line.is_shown = false;
    }
    let ctrl_c = follow::ctrl_c();
    let rules = GroupRules { jobs: order.jobs(), budget: order.args.budget, retry_failed: order.args.retry_failed };
    let feeder = Feeder {
        items: Items::from_stdin(if order.args.null { 0 } else { b'\n' }, line.is_shown),
        group: Group::open(&order.home, &batch.parent, rules).await?,
        shared: Rc::new(Shared { order, batch, caller: OnceCell::new(), is_stopped: Cell::new(false) }),
        line,
        repeats: HashMap::default(),
        steps: JoinSet::new(),
        to_land: Vec::new(),
        land_at: Instant::now(),
        landing: JoinSet::new(),
        tally: Tally::default(),
        has_shown_notes: false,
        halt: None,
    };
    LocalSet::new().run_until(feeder.run(ctrl_c)).await
}

fn open(order: &RunOrder) -> Result<Batch> {
    let args = &order.args;
    let task = args.task.clone().filter(|task| task != "-" && !task.trim().is_empty());
    let Some(task) = task else { bail!("With --each, stdin holds the items, so give the task as an argument.") };
    let definition = Definition {
        task,
        cwd: order.project.cwd.clone(),
        template: args.template.clone(),
        worktree: order.worktree(),
        check: args.check.clone(),
        schema: order.schema.clone(),
    };
    let fingerprint = definition.fingerprint()?;
    let name = args.name.clone().unwrap_or(format!("{}-{fingerprint}", name_from(&definition.task, "batch")));
    ensure!(name.chars().count() <= MAX_NAME, "A batch's name has at most {MAX_NAME} characters.");
    let parent = batch_parent(order.project.identity(), &name);
    let folder = order.config.storage(&order.home).join(&parent);
    let batch = Batch { id: new_id(), name, parent, created_at: wall_clock(), definition: definition.clone(), folder }
        .open()?;
    let (name, stored) = (&batch.name, &batch.definition);
    let difference = match () {
        () if stored.task != definition.task => format!("another task: {}", text::one_line(&stored.task, 200)),
        () if stored.cwd != definition.cwd => format!("another folder: {}", stored.cwd.display()),
        () if *stored != definition => "another --template, --worktree, --check or --schema".into(),
        () => return Ok(batch),
    };
    bail!(
        "The batch \"{name}\" was started with {difference}\nPick another --name, or remove it with `offshoot rm {name}`."
    )
}

/// Why no more items start.
enum Halt {
    CtrlC,
    Error(anyhow::Error),
}

/// What the items of one command share.
struct Shared {
    order: RunOrder,
    batch: Batch,
    /// Asked for when the first item has to start, so that printing a finished batch needs no Pi.
    caller: OnceCell<Result<Caller, String>>,
    is_stopped: Cell<bool>,
}

/// What came of an item's turn.
enum Step {
    /// With the notes of its receipt.
    Started(Item, Vec<String>),
    Ended {
        agent: Box<Agent>,
        was_stored: bool,
    },
    Dropped,
}

impl Shared {
    async fn take_turn(&self, mut item: Item, turn: Turn, agent: Option<Box<Agent>>) -> Result<Step> {
        let Shared { order, batch, .. } = self;
        match (turn, agent) {
            (Turn::Start | Turn::Resume, agent) => {
                let describe = || async { order.caller().await.map_err(|error| format!("{error:#}")) };
                let caller = self.caller.get_or_init(describe).await.clone().map_err(|error| anyhow!(error))?;
                let notes = match agent {
                    _ if self.is_stopped.get() => return Ok(Step::Dropped),
                    Some(agent) => item.resume(order, batch, caller, &agent).await.map(|()| Vec::new())?,
                    None => item.start(order, batch, caller).await?,
                };
                item.starts += 1;
                Ok(Step::Started(item, notes))
            }
            // That it was stopped is no result to keep. Its line is printed when the next command has finished it.
            (Turn::Dropped, Some(agent)) => follow::acknowledge(&order.home, &agent).await.map(|()| Step::Dropped),
            (_, None) => Ok(Step::Dropped),
            (_, Some(agent)) => {
                if turn == Turn::CannotResume {
                    output::complain(&why_not_resumable(&agent));
                }
                Ok(Step::Ended { agent, was_stored: turn != Turn::Ended })
            }
        }
    }
}

struct Feeder {
    shared: Rc<Shared>,
    items: Items,
    /// How often each item has come, by its hash: equal lines get an agent each.
    repeats: HashMap<u64, u32, RandomState>,
    group: Group,
    steps: JoinSet<Result<Step>>,
    /// The items that have finished since the last landing began.
    to_land: Vec<Agent>,
    land_at: Instant,
    /// At most one.
    landing: JoinSet<Result<Vec<Outcome>>>,
    tally: Tally,
    line: StatusLine,
    /// Only the first receipt's notes are shown, since the others would say much the same.
    has_shown_notes: bool,
    halt: Option<Halt>,
}

impl Feeder {
    async fn run(mut self, ctrl_c: impl Future) -> Result<()> {
        let (mut ctrl_c, mut redraw) = (std::pin::pin!(ctrl_c), tokio::time::interval(REDRAW));
        let (jobs, mut has_input) = (self.shared.order.jobs(), true);
        loop {
            // Landing takes one place, so with `-j 1` each item starts after the one before it has landed.
            let is_landing = !self.to_land.is_empty() || !self.landing.is_empty();
            let under_way = self.group.offered.len() + self.steps.len() + usize::from(is_landing);
            let reads = has_input && self.halt.is_none();
            if !reads && under_way == 0 {
                return self.conclude();
            }
            let done = tokio::select! {
                biased;
                _ = &mut ctrl_c, if !self.shared.is_stopped.get() => {
                    self.shared.is_stopped.set(true);
                    self.halt = Some(Halt::CtrlC);
                    self.group.end(GroupEnd::Stopped).await
                }
                _ = redraw.tick(), if self.line.is_shown => {
                    self.tally.draw(&mut self.line, under_way, self.items.count());
                    Ok(())
                }
                Some(step) = self.steps.join_next() => self.follow_up(step?).await,
                Some(landed) = self.landing.join_next() => self.report_all(landed?).await,
                () = sleep_until(self.land_at.into()), if !self.to_land.is_empty() && self.landing.is_empty() => {
                    self.begin_landing().await
                }
                news = self.group.next() => Ok(self.hear(news?).await?),
                text = self.items.next(), if reads && under_way < jobs && self.to_land.len() < MAX_TO_LAND => match text {
                    Some(text) => self.offer(text).await,
                    None => {
                        has_input = false;
                        Ok(())
                    }
                },
            };
            if let Err(error) = done {
                self.halt.get_or_insert(Halt::Error(error));
                self.group.end(GroupEnd::Closed).await?;
            }
        }
    }

    async fn offer(&mut self, text: Result<String>) -> Result<()> {
        let text = text?;
        let hash = self.repeats.hasher().hash_one(&text);
        let repeat = *self.repeats.entry(hash).and_modify(|count| *count += 1).or_default();
        self.group.offer(Item { id: self.shared.batch.item_id(&text, repeat), text, starts: 0 }).await
    }

    async fn hear(&mut self, news: News) -> Result<()> {
        let shared = self.shared.clone();
        match news {
            News::Turn(item, turn, agent) => {
                if matches!(turn, Turn::Start | Turn::Resume) && self.tally.working_since.is_none() {
                    shared.batch.set_unfinished(true)?;
                    self.tally.working_since = Some(Instant::now());
                }
                self.steps.spawn_local(async move { shared.take_turn(item, turn, agent).await });
            }
            News::Ended(end) => {
                shared.is_stopped.update(|is_stopped| is_stopped || end == GroupEnd::Stopped);
                self.halt.get_or_insert_with(|| Halt::Error(why_ended(end, &shared.order)));
            }
            News::Cost(dollars) => self.tally.cost = dollars,
            News::Lost => self.group.reconnect(&shared.order.home, &shared.batch.parent).await?,
        }
        Ok(())
    }

    async fn follow_up(&mut self, step: Result<Step>) -> Result<()> {
        match step? {
            Step::Started(item, notes) => {
                if !notes.is_empty() && !std::mem::replace(&mut self.has_shown_notes, true) {
                    self.line.clear();
                    notes.iter().for_each(|note| output::tell(&format!("{}: {note}", text::one_line(&item.text, 200))));
                }
                self.group.offer(item).await
            }
            Step::Ended { agent, was_stored } => {
                self.tally.stored += usize::from(was_stored);
                if !self.shared.order.args.apply || !crate::change::due::lands_by_itself(&agent) {
                    return self.report(Outcome::of(*agent)).await;
                }
                self.to_land.push(*agent);
                self.land_at = Instant::now() + GATHERING;
                Ok(())
            }
            Step::Dropped => Ok(()),
        }
    }

    /// After a stop the changes stay waiting, and the next command lands them.
    async fn begin_landing(&mut self) -> Result<()> {
        let (shared, agents) = (self.shared.clone(), std::mem::take(&mut self.to_land));
        if shared.is_stopped.get() {
            return self.report_all(Ok(agents.into_iter().map(Outcome::of).collect())).await;
        }
        let land = async move { landing::apply(&shared.order.home, agents, shared.order.target(), &mut |_| {}).await };
        self.landing.spawn_local(land);
        Ok(())
    }

    async fn report_all(&mut self, outcomes: Result<Vec<Outcome>>) -> Result<()> {
        for outcome in outcomes? {
            self.report(outcome).await?;
        }
        Ok(())
    }

    async fn report(&mut self, outcome: Outcome) -> Result<()> {
        let RunOrder { home, args, .. } = &self.shared.order;
        self.line.clear();
        self.tally.count(&outcome);
        let printed = outcome.print(if args.format.json { Layout::Json } else { Layout::Item });
        printed.context("No more items were started; the same command goes on from here")?;
        follow::acknowledge(home, &outcome.agent).await
    }

    fn conclude(mut self) -> Result<()> {
        self.line.clear();
        if self.tally.ended() > 0 {
            output::tell(&self.tally.summary(&self.shared.batch.name));
        } else if self.halt.is_none() {
            output::tell("Stdin held no items, so there was nothing to do.");
        }
        match self.halt {
            Some(Halt::Error(error)) => Err(error),
            Some(Halt::CtrlC) => {
                output::tell("Stopped. The same command goes on from here.");
                Err(output::Exit(follow::INTERRUPTED).into())
            }
            None => {
                self.shared.batch.set_unfinished(false)?;
                if self.tally.has_failed_runs {
                    output::tell("The same command with --retry-failed runs the failed ones again.");
                }
                self.tally.run_exit().exit()
            }
        }
    }
}

fn why_ended(end: GroupEnd, order: &RunOrder) -> anyhow::Error {
    match end {
        GroupEnd::BudgetUsed => anyhow!(
            "The batch has used its budget of ${}. To go on, run it again with a higher --budget.",
            order.args.budget.unwrap_or_default()
        ),
        GroupEnd::KeepsFailing => anyhow!(
            "One item after another fails for the same cause, so no more were started. Fix it, and run the same \
             command with --retry-failed."
        ),
        GroupEnd::Closed | GroupEnd::Stopped => {
            anyhow!("The batch was stopped from elsewhere. The same command goes on from here.")
        }
    }
}
