use super::agents;
use super::outcome::Verdict;
use super::output::{self, BOLD, Format};
use super::project::Project;
use crate::home::Home;
use crate::model::{Agent, Cause, Millis, ParentKind, Status, short_id};
use crate::os::wall_clock;
use crate::store::batch::Batch;
use crate::wording::{text, workspace};
use anyhow::Result;
use chrono::{Local, TimeZone};
use std::path::PathBuf;

const STATUS_WIDTH: usize = 12;
/// Other columns make way until the task, or the folder, has this much.
const LEAST_LAST_WIDTH: usize = 20;
/// The places of some columns.
const STARTED: usize = 3;
const TIME: usize = 4;
const COST: usize = 5;
const CHANGES: usize = 6;
const PARENT: usize = 7;

#[derive(clap::Args)]
pub struct Args {
    /// List this batch's items
    #[arg(conflicts_with = "all")]
    batch: Option<String>,
    /// The agents of every project
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: Format,
}

struct Row {
    id: String,
    name: String,
    /// Styled and padded.
    status: String,
    started_at: Millis,
    duration: Millis,
    cost: f64,
    changes: String,
    parent: String,
    folder: PathBuf,
    task: String,
}

pub fn run(home: &Home, Args { batch, all, format }: Args) -> Result<()> {
    let project = Project::here()?;
    let (mut agents, batches) = match &batch {
        Some(name) => (agents::items(home, &agents::batch(home, name)?)?, Vec::new()),
        None => {
            let (mut agents, mut batches) = (agents::current(home)?, agents::batches(home)?);
            agents.retain(|agent| all || project.holds(&agent.spec.cwd));
            batches.retain(|batch| all || project.holds(&batch.definition.cwd));
            (agents, batches)
        }
    };
    if format.json {
        for batch in &batches {
            agents.extend(agents::items(home, batch)?);
        }
        return output::print_json(&agents.iter().map(agents::json).collect::<Vec<_>>());
    }
    let mut rows: Vec<_> = agents.iter().map(agent_row).collect();
    for batch in &batches {
        rows.extend(batch_row(home, batch)?);
    }
    if rows.is_empty() {
        return output::print(if all {
            "No agents."
        } else {
            "No agents in this project. --all lists every project's."
        });
    }
    rows.sort_by_key(|row| row.started_at);
    print(&rows, all)
}

fn agent_row(agent: &Agent) -> Row {
    let run = agent.run();
    Row {
        id: agent.short_id().to_owned(),
        name: agent.name.clone(),
        status: output::styled_state(agent, STATUS_WIDTH),
        started_at: agent.runs[0].queued_at,
        duration: run.duration(wall_clock()),
        cost: agent.cost(),
        changes: agent.changes.as_ref().map(workspace::brief).unwrap_or_default(),
        parent: match ParentKind::of(&agent.parent) {
            ParentKind::Pi => text::one_line(&agent.parent, 40),
            ParentKind::Shell | ParentKind::Batch => "shell".into(),
        },
        folder: agent.spec.cwd.clone(),
        task: text::one_line(agent.item.as_ref().map_or(agent.task(), |item| &item.text), 40),
    }
}

/// `None` for a batch that never got an item.
fn batch_row(home: &Home, batch: &Batch) -> Result<Option<Row>> {
    let (mut count, mut running, mut failed, mut cost, mut last_end) = (0_usize, 0, 0, 0.0, 0);
    let (mut waiting, mut stopped, mut asking) = (0, 0, 0);
    agents::each_item(home, batch, |item| {
        waiting += usize::from(item.has_waiting_changes());
        count += 1;
        running += usize::from(item.is_active());
        match Verdict::of(item.run()) {
            Verdict::Failed if item.run().cause().is_some_and(Cause::is_requested) => stopped += 1,
            Verdict::Failed => failed += 1,
            Verdict::Question => asking += 1,
            Verdict::Done => {}
        }
        cost += item.cost();
        last_end = last_end.max(item.run().end.as_ref().map_or_else(wall_clock, |end| end.at));
        Ok(())
    })?;
    let mut counts = count.to_string();
    let tally = [(running, "running"), (failed, "failed"), (stopped, "stopped"), (asking, "asking")];
    for (number, word) in tally.into_iter().filter(|(number, _)| *number > 0) {
        counts += &format!(", {number} {word}");
    }
    let status = match (running, failed) {
        (1.., _) => Status::Running,
        _ if stopped > 0 || batch.is_unfinished() => Status::Interrupted,
        (0, 1..) => Status::Failed,
        (0, 0) => Status::Completed,
    };
    Ok((count > 0).then(|| Row {
        id: short_id(&batch.id).to_owned(),
        name: batch.name.clone(),
        status: output::styled_status(status, STATUS_WIDTH),
        started_at: batch.created_at,
        duration: last_end.saturating_sub(batch.created_at),
        cost,
        changes: if waiting > 0 { format!("{waiting} to apply") } else { String::new() },
        parent: "shell".into(),
        folder: batch.definition.cwd.clone(),
        task: format!("[batch of {counts}] {}", text::one_line(&batch.definition.task, 40)),
    }))
}

/// In a terminal, each row fits on a line. A pipe gets everything.
fn print(rows: &[Row], all: bool) -> Result<()> {
    let widest = |least: usize, cell: fn(&Row) -> &String| {
        rows.iter().map(|row| cell(row).chars().count()).fold(least, usize::max)
    };
    let (id, name, parent) = (widest(6, |row| &row.id), widest(4, |row| &row.name), widest(6, |row| &row.parent));
    let changes = widest(0, |row| &row.changes);
    let mut widths = [id, name, STATUS_WIDTH, 12, 7, 7, if changes > 0 { changes.max(7) } else { 0 }, 0];
    widths[PARENT] = if all { parent } else { 0 };
    let columns = terminal_size::terminal_size_of(std::io::stdout()).map_or(usize::MAX, |(width, _)| width.0.into());
    let room =
        |widths: &[usize]| columns.saturating_sub(widths.iter().filter(|&&one| one > 0).map(|one| one + 2).sum());
    let savings =
        if all { vec![(PARENT, parent.min(8)), (TIME, 0), (CHANGES, 0)] } else { vec![(TIME, 0), (STARTED, 0)] };
    for (column, width) in savings {
        if room(&widths) < LEAST_LAST_WIDTH {
            widths[column] = width;
        }
    }
    let line = |cells: [&str; 8], last: &str| {
        let cell = |(at, (cell, &width)): (usize, (&&str, &usize))| match at {
            _ if width == 0 => String::new(),
            TIME | COST => format!("{cell:>width$}  "),
            PARENT => format!("{cell:width$.width$}  "),
            _ => format!("{cell:width$}  "),
        };
        let start: String = cells.iter().zip(&widths).enumerate().map(cell).collect();
        format!("{start}{}", shorten(last, room(&widths).max(8), all)).trim_end().to_owned()
    };
    let heads = ["ID", "NAME", "STATUS", "STARTED", "TIME", "COST", "CHANGES", "PARENT"];
    output::print(format!("{BOLD}{}{BOLD:#}", line(heads, if all { "FOLDER" } else { "TASK" })))?;
    for row in rows {
        let started = Local.timestamp_millis_opt(row.started_at as i64).single();
        let started = started.map(|time| time.format("%b %e %H:%M").to_string()).unwrap_or_default();
        let (time, cost) = (output::duration(row.duration), format!("${:.2}", row.cost));
        let last = if all { text::one_line(&row.folder.to_string_lossy(), 500) } else { row.task.clone() };
        output::print(line(
            [&row.id, &row.name, &row.status, &started, &time, &cost, &row.changes, &row.parent],
            &last,
        ))?;
    }
    if rows.len() == 1 {
        return Ok(());
    }
    let sum = format!("${:.2}", rows.iter().map(|row| row.cost).sum::<f64>());
    output::print(format!("{BOLD}{}{BOLD:#}", line(["", "", "Total", "", "", &sum, "", ""], "")))
}

/// A path keeps its end, and other text its start.
fn shorten(text: &str, width: usize, is_path: bool) -> String {
    match text.chars().count().saturating_sub(width) {
        0 => text.to_owned(),
        excess if is_path => format!("…{}", text.chars().skip(excess + 1).collect::<String>()),
        _ => format!("{}…", text.chars().take(width - 1).collect::<String>()),
    }
}
