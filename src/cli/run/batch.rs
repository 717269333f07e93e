//! `offshoot run --each`: hands a batch's supervisor the next item whenever one ends. Only those under way are in memory.

use super::brake::Brake;
use super::input::Items;
use super::item::{Item, Shared};
use super::order::Order;
use super::progress::Tally;
use crate::cli::outcome::{Layout, Outcome, Verdict};
use crate::cli::status_line::StatusLine;
use crate::cli::{follow, output, tidy};
use crate::launch::name_from;
use crate::model::{Agent, Cause, batch_parent, new_id};
use crate::os::wall_clock;
use crate::protocol::{Frame, request};
use crate::store::batch::{Batch, Definition};
use crate::wording::text;
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::cell::Cell;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::IsTerminal;
use std::rc::Rc;
use std::time::{Duration, Instant};
use tokio::sync::{OnceCell, watch};
use tokio::task::{JoinSet, LocalSet};

/// An item's name is the batch's and more.
const MAX_NAME: usize = 60;
const REDRAW: Duration = Duration::from_millis(200);

pub async fn run(order: Order) -> Result<()> {
    super::open_files::make_room(order.jobs())?;
    let batch = open(&order)?;
    let mut spent = 0.0;
    batch.each_item(|agent| {
        spent += agent.cost();
        Ok(())
    })?;
    tidy::run(&order.home, &order.config, &batch.parent)
        .await
        .unwrap_or_else(|error| output::complain(&format!("{error:#}")));
    let shared = Rc::new(Shared {
        order,
        batch,
        caller: OnceCell::new(),
        is_stopped: watch::Sender::new(false),
        spent: Cell::new(spent),
        receipt_notes: Default::default(),
    });
    let mut line = StatusLine::new();
    if std::io::stdin().is_terminal() {
        output::complain("Reading items from the terminal, one on each line. Ctrl-D ends them.");
        // It would be drawn over what is typed.
        line.is_shown = false;
    }
    let feeder = Feeder {
        items: Items::from_stdin(if shared.order.args.null { 0 } else { b'\n' }, line.is_shown),
        line,
        shared,
        repeats: HashMap::default(),
        waiting: None,
        under_way: JoinSet::new(),
        brake: Brake::default(),
        tally: Tally::default(),
        halt: None,
    };
    LocalSet::new().run_until(feeder.run()).await
}

fn open(order: &Order) -> Result<Batch> {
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

/// An item whose task has ended.
struct Ended {
    outcome: Result<Option<Outcome>>,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Store,
    /// It had failed before, so failing again says nothing about the others.
    Retry,
    Fresh,
    Trial,
}

struct Feeder {
    shared: Rc<Shared>,
    items: Items,
    /// How often each item has come, by its hash: equal lines get an agent each.
    repeats: HashMap<u64, u32, RandomState>,
    /// The next item, while the brake holds it back.
    waiting: Option<Item>,
    under_way: JoinSet<Ended>,
    brake: Brake,
    tally: Tally,
    line: StatusLine,
    halt: Option<Halt>,
}

impl Feeder {
    async fn run(mut self) -> Result<()> {
        let shared = self.shared.clone();
        let (mut ctrl_c, mut redraw) = (std::pin::pin!(follow::ctrl_c()), tokio::time::interval(REDRAW));
        let mut dismissed = std::pin::pin!(enlist(&shared).await?);
        let (jobs, mut has_input) = (shared.order.jobs(), true);
        loop {
            self.take_up_waiting();
            let reads = has_input && self.halt.is_none() && self.waiting.is_none();
            if !reads && self.under_way.is_empty() {
                return self.conclude();
            }
            let is_stopped = *shared.is_stopped.borrow();
            tokio::select! {
                biased;
                () = &mut ctrl_c, if !is_stopped => self.stop(Halt::CtrlC),
                error = &mut dismissed, if !is_stopped => self.stop(Halt::Error(error)),
                _ = redraw.tick(), if self.line.is_shown => {
                    self.line.draw(&self.tally.bar(self.under_way.len(), shared.spent.get(), self.items.count()));
                }
                Some(ended) = self.under_way.join_next() => {
                    if let Err(error) = self.report(ended?).await {
                        self.halt.get_or_insert(Halt::Error(error));
                    }
                }
                text = self.items.next(), if reads && self.under_way.len() < jobs => match text.map(|text| self.look_up(text?)) {
                    Some(Ok(item)) => self.waiting = Some(item),
                    Some(Err(error)) => self.halt = Some(Halt::Error(error)),
                    None => has_input = false,
                },
            }
        }
    }

    fn stop(&mut self, halt: Halt) {
        self.halt = Some(halt);
        self.shared.is_stopped.send_replace(true);
    }

    fn look_up(&mut self, text: String) -> Result<Item> {
        let hash = self.repeats.hasher().hash_one(&text);
        let repeat = *self.repeats.entry(hash).and_modify(|count| *count += 1).or_default();
        let id = self.shared.batch.item_id(&text, repeat);
        Ok(Item { stored: self.shared.batch.item(&id)?, id, text })
    }

    fn take_up_waiting(&mut self) {
        let Some(item) = self.waiting.take().filter(|_| self.halt.is_none()) else { return };
        let args = &self.shared.order.args;
        let origin = match &item.stored {
            _ if item.is_running() => Origin::Fresh,
            _ if !item.has_to_start(args.retry_failed) => Origin::Store,
            Some(_) if !item.has_to_start(false) => Origin::Retry,
            _ if self.brake.is_cautious() => Origin::Trial,
            _ => Origin::Fresh,
        };
        if item.has_to_start(args.retry_failed) {
            // Sums of cents are not exact.
            if let Some(budget) = args.budget.filter(|budget| self.shared.spent.get() + 1e-9 >= *budget) {
                let error = anyhow!(
                    "The batch has used its budget of ${budget}. To go on, run it again with a higher --budget."
                );
                return self.halt = Some(Halt::Error(error));
            } else if self.brake.has_given_up() {
                let error = anyhow!(
                    "One item after another fails for the same cause, so no more were started. Mend it, and run the same command with --retry-failed."
                );
                return self.halt = Some(Halt::Error(error));
            } else if origin == Origin::Trial && !self.under_way.is_empty() {
                return self.waiting = Some(item);
            }
        }
        if origin != Origin::Store && self.tally.working_since.is_none() {
            if let Err(error) = self.shared.batch.set_unfinished(true) {
                return self.halt = Some(Halt::Error(error));
            }
            self.tally.working_since = Some(Instant::now());
        }
        let shared = self.shared.clone();
        self.under_way.spawn_local(async move { Ended { outcome: item.finish(&shared).await, origin } });
    }

    async fn report(&mut self, Ended { outcome, origin }: Ended) -> Result<()> {
        let Some(outcome) = outcome? else { return Ok(()) };
        let Order { home, args, .. } = &self.shared.order;
        self.line.clear();
        self.shared.receipt_notes.borrow_mut().iter_mut().flat_map(std::mem::take).for_each(|note| output::tell(&note));
        // It goes on with the next command, and its line is printed then.
        if *self.shared.is_stopped.borrow() && outcome.agent.run().cause().is_some_and(Cause::is_requested) {
            return follow::acknowledge(home, &outcome.agent).await;
        }
        self.tally.count(outcome.verdict());
        self.tally.stored += usize::from(origin == Origin::Store);
        match (origin, Verdict::of(outcome.agent.run())) {
            (Origin::Store, _) | (Origin::Retry, Verdict::Failed) => {}
            (_, Verdict::Failed) => self.brake.failed(kind_of_failure(&outcome.agent), origin == Origin::Trial),
            _ => self.brake.succeeded(),
        }
        let printed = outcome.print(if args.format.json { Layout::Json } else { Layout::Headed });
        printed.context("No more items were started; the same command goes on from here")?;
        follow::acknowledge(home, &outcome.agent).await
    }

    fn conclude(mut self) -> Result<()> {
        self.line.clear();
        if self.tally.ended() > 0 {
            output::tell(&self.tally.summary(&self.shared.batch.name, self.shared.spent.get()));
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
                if self.tally.failed > 0 {
                    output::tell("The same command with --retry-failed runs the failed ones again.");
                }
                self.tally.verdict().exit()
            }
        }
    }
}

/// Without its details, which differ from one request to the next.
fn kind_of_failure(agent: &Agent) -> String {
    agent.run().cause().map_or_else(|| "check".into(), Cause::code)
}

/// Tells the supervisor, and any that follows it, that this command feeds the batch. The future that it returns
/// resolves when the batch is stopped from elsewhere.
async fn enlist(shared: &Shared) -> Result<impl Future<Output = anyhow::Error>> {
    let connect =
        || follow::open(&shared.order.home, &shared.batch.parent, request::Feed { jobs: shared.order.jobs() }.into());
    let mut client = connect().await?;
    let attend = async move {
        loop {
            match client.next().await? {
                Some(Frame::Bye(())) => {
                    bail!("The batch was stopped from elsewhere. The same command goes on from here.")
                }
                Some(Frame::Error { message, .. }) => bail!(message),
                Some(Frame::Warning(warning)) => output::complain(&warning),
                Some(_) => {}
                None => client = connect().await?,
            }
        }
    };
    Ok(async { attend.await.unwrap_or_else(|error: anyhow::Error| error) })
}
