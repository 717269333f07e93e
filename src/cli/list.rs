use super::agents;
use super::output::{self, BOLD, Format};
use crate::home::Home;
use crate::os::wall_clock;
use crate::wording::text;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The agents of every folder
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(home: &Home, Args { all, format }: Args) -> Result<()> {
    let mut agents = agents::current(home)?;
    agents.retain(|agent| all || agents::is_here(agent));
    if format.json {
        return output::print_json(&agents.iter().map(agents::json).collect::<Vec<_>>());
    }
    let Some(width) = agents.iter().map(|agent| agent.name.chars().count().max(4)).max() else {
        return output::print(if all { "No agents." } else { "No agents in this folder. --all lists every folder's." });
    };
    let last = if all { "FOLDER" } else { "TASK" };
    output::print(format!("{BOLD}ID      {:width$}  STATUS          TIME     COST  {last}{BOLD:#}", "NAME"))?;
    for agent in &agents {
        let run = agent.run();
        output::print(format!(
            "{}  {:width$}  {}  {:>7}  {:>7}  {}",
            agent.short_id(),
            agent.name,
            output::styled_status(run.status(), 11),
            output::duration(run.duration(wall_clock())),
            format!("${:.2}", agent.cost()),
            if all { text::one_line(&agent.spec.cwd.to_string_lossy(), 500) } else { text::one_line(&run.task, 40) },
        ))?;
    }
    Ok(())
}
