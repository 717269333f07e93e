//! `offshoot run`: the shell as a parent, of one agent or of a batch.

mod attempts;
mod batch;
mod consult;
mod group;
mod input;
mod item;
mod landing;
mod open_files;
mod order;
mod progress;
mod single;

use super::project::Project;
use crate::home::Home;
use crate::os::sweep::MARKER;
use crate::protocol::ROLE_VARIABLE;
use anyhow::{Result, ensure};
pub use consult::{Question, consult};
pub use order::Args;
use order::RunOrder;

fn ensure_no_agent() -> Result<()> {
    ensure!(
        [MARKER, ROLE_VARIABLE].iter().all(|name| std::env::var_os(name).is_none()),
        "This shell belongs to an agent, and an agent cannot start agents. Do the task yourself."
    );
    Ok(())
}

pub async fn run(home: &Home, args: Args) -> Result<()> {
    ensure_no_agent()?;
    let order = RunOrder::new(home, args, Project::here()?)?;
    if order.args.each { batch::run(order).await } else { single::run(order).await }
}
