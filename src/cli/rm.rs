use super::agents::{self, Named};
use super::output;
use crate::home::{Home, config::Config};
use crate::ipc::address::supervisor_lives;
use crate::ipc::client::Client;
use crate::model::Agent;
use crate::os::job::Job;
use crate::protocol::request;
use crate::state::check_not_taken_over;
use crate::store::batch::Batch;
use crate::store::lease::Lease;
use crate::supervisor::recovery;
use crate::supervisor::removal::{check_removable, erase};
use crate::workspace::outlook::Look;
use anyhow::{Result, anyhow, bail};
use std::time::{Duration, Instant};

/// A run's clean-up goes on for a moment after its result, and longer if Pi has a login to save.
const PATIENCE: Duration = Duration::from_secs(30);
const AGAIN: Duration = Duration::from_millis(25);

#[derive(clap::Args)]
pub struct Args {
    /// Names or ids, of agents or batches
    #[arg(required = true, value_name = "AGENT")]
    targets: Vec<String>,
    /// Also delete changes that were not applied, and results that nobody has read
    #[arg(short, long)]
    force: bool,
}

pub async fn run(home: &Home, Args { targets, force }: Args) -> Result<()> {
    // A slip in one name removes nothing.
    let named = targets.iter().map(|target| agents::look_up(home, target)).collect::<Result<Vec<_>>>()?;
    let mut was_any_kept = false;
    for one in named {
        let removed = match one {
            Named::Agent(agent) => remove_agent(home, &agent, force).await,
            Named::Batch(batch) => remove_batch(home, &batch, force).await,
        };
        match removed {
            Ok(what) => output::tell(&format!("Removed {what}.")),
            Err(error) => {
                output::complain(&format!("{error:#}"));
                was_any_kept = true;
            }
        }
    }
    if was_any_kept { Err(output::Exit(1).into()) } else { Ok(()) }
}

fn warn(warnings: Vec<String>) {
    warnings.iter().for_each(|warning| output::tell(warning));
}

pub async fn remove_agent(home: &Home, agent: &Agent, force: bool) -> Result<String> {
    // A new supervisor first ends the run that a dead one left on record as running.
    if agent.is_active() && !agents::as_current(home, agent.clone()).is_active() {
        super::follow::settled(home, &agent.parent, &agent.id, |_| {}).await?;
    }
    warn(Client::call(home, &agent.parent, request::Remove { agent: agent.id.clone(), force }).await?);
    Ok(format!("{} ({})", agent.name, agent.short_id()))
}

/// All or nothing: a batch with items missing would pay for them again.
pub async fn remove_batch(home: &Home, batch: &Batch, force: bool) -> Result<String> {
    let (name, lease) = (&batch.name, lease_of(home, batch).await?);
    recovery::clean_up_if_crashed(home, &Config::read_or_salvage(home), &batch.parent, &lease).await?;
    let (mut count, mut kept, mut first_refusal) = (0_usize, 0_usize, None);
    let mut look = Look::new(&Job::default());
    let damaged = batch.each_item(|item| {
        count += 1;
        // Under the lease no item runs, whatever its record says.
        let item = agents::as_current(home, item);
        let is_removable = match force {
            true => check_not_taken_over(&item),
            false => check_removable(&look.confirmed(&item)?, false),
        };
        if let Err(refusal) = is_removable {
            kept += 1;
            first_refusal.get_or_insert(refusal);
        }
        Ok(())
    })?;
    if let Some(refusal) = first_refusal {
        bail!("{name} was not removed, because of {kept} of its {count} items. The first:\n{refusal}");
    } else if let Some(warning) = damaged.first() {
        bail!("{name} was not removed. {warning} Restore that file, or delete its folder.");
    }
    batch.each_item(|item| erase(home, &item, &Job::default()).map(warn))?;
    batch.remove()?;
    Ok(format!("the batch {name}, with {count} item{}", if count == 1 { "" } else { "s" }))
}

async fn lease_of(home: &Home, batch: &Batch) -> Result<Lease> {
    let name = &batch.name;
    let busy = || anyhow!("{name} is still running. Stop it first, with `offshoot stop {name}`.");
    if supervisor_lives(home, &batch.parent) && !Client::call(home, &batch.parent, request::Retire {}).await? {
        return Err(busy());
    }
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        match recovery::take_lease(home, &batch.parent)? {
            Some(lease) => return Ok(lease),
            None => tokio::time::sleep(AGAIN).await,
        }
    }
    Err(busy())
}
