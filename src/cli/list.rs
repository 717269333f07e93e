use super::agents;
use super::outcome::Counted;
use super::output::{self, BOLD, Format};
use super::project::Project;
use crate::home::Home;
use crate::model::{Agent, Check, Millis, ParentKind, Status, short_id};
use crate::os::wall_clock;
use crate::store::batch::Batch;
use crate::wording::{check, text, workspace};
use anyhow::Result;
use chrono::{Local, TimeZone};
use console::{measure_text_width, truncate_str};
use std::io::Write;
use std::path::PathBuf;
use tabwriter::TabWriter;

const STATUS_WIDTH: usize = 12;
/// Other columns make way until the task, or the folder, has this much.
const LEAST_LAST_WIDTH: usize = 20;
const SHORT_PARENT_WIDTH: usize = 8;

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
    /// For an attempt: its model, and what its check said.
    model: String,
    verdict: String,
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
        agents::refresh(home, &mut agents);
        return output::print_json(&agents.iter().map(agents::json).collect::<Vec<_>>());
    }
    agents::refresh(home, &mut agents);
    let mut rows = agent_rows(&agents);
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
    // A pipe gets everything.
    let width = terminal_size::terminal_size_of(std::io::stdout()).map_or(usize::MAX, |(width, _)| width.0.into());
    table(&rows, all, width)?.iter().try_for_each(output::print)
}

/// The attempts at one task, side by side.
pub fn compare(attempts: &[Agent]) -> Result<String> {
    let mut columns = COLUMNS.to_vec();
    columns.retain(|(head, _)| !["ID", "STARTED", "PARENT"].contains(head));
    let lines = aligned(&agent_rows(attempts), &columns, usize::MAX)?;
    Ok(lines.iter().map(|line| console::strip_ansi_codes(line.trim_end())).collect::<Vec<_>>().join("\n"))
}

/// The attempts at one task count as started together, so that no other row comes between them.
fn agent_rows(agents: &[Agent]) -> Vec<Row> {
    let row = |agent: &Agent| {
        let first = agent.attempt.as_ref().and_then(|_| agents.iter().find(|other| other.is_rival_of(agent)));
        Row { started_at: first.unwrap_or(agent).runs[0].queued_at, ..agent_row(agent) }
    };
    agents.iter().map(row).collect()
}

fn agent_row(agent: &Agent) -> Row {
    let run = agent.run();
    // The column is there to compare attempts, and to warn of a pass that needs a second look.
    let is_shown = |check: &&Check| agent.attempt.is_some() || check.passed && !check.is_plain_pass();
    let verdict = agent.check().filter(is_shown).map(check::brief).unwrap_or_default();
    Row {
        id: agent.short_id().to_owned(),
        name: agent.name.clone(),
        status: output::styled_state(agent, STATUS_WIDTH),
        started_at: agent.runs[0].queued_at,
        duration: run.duration(wall_clock()),
        cost: agent.cost(),
        changes: agent.changes.as_ref().map(workspace::brief).unwrap_or_default(),
        model: agent.attempt.as_ref().map(|_| text::one_line(&agent.spec.model, 30)).unwrap_or_default(),
        verdict,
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
        match Counted::of(&item) {
            Counted::Stopped => stopped += 1,
            Counted::Failed => failed += 1,
            Counted::Asking => asking += 1,
            Counted::Done => {}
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
        model: String::new(),
        verdict: String::new(),
        parent: "shell".into(),
        folder: batch.definition.cwd.clone(),
        task: format!("[batch of {counts}] {}", text::one_line(&batch.definition.task, 40)),
    }))
}

type Column = (&'static str, fn(&Row) -> String);

const COLUMNS: [Column; 10] = [
    ("ID", |row| row.id.clone()),
    ("NAME", |row| row.name.clone()),
    ("STATUS", |row| row.status.clone()),
    ("MODEL", |row| row.model.clone()),
    ("CHECK", |row| row.verdict.clone()),
    ("STARTED", |row| {
        let started = Local.timestamp_millis_opt(row.started_at as i64).single();
        started.map(|time| time.format("%b %e %H:%M").to_string()).unwrap_or_default()
    }),
    ("TIME", |row| output::duration(row.duration)),
    ("COST", |row| format!("${:.2}", row.cost)),
    ("CHANGES", |row| row.changes.clone()),
    ("PARENT", |row| row.parent.clone()),
];

/// The heading, the rows and the total, up to where the last column begins.
fn aligned(rows: &[Row], columns: &[Column], parent_width: usize) -> Result<Vec<String>> {
    let mut table = TabWriter::new(Vec::new()).ansi(true);
    let mut add = |text_of: &dyn Fn(&Column) -> String| {
        let cell = |column: &Column| match (column.0, text_of(column)) {
            ("TIME" | "COST", text) => format!("{text:>7}\t"),
            ("PARENT", text) => format!("{}\t", truncate_str(&text, parent_width, "")),
            (_, text) => text + "\t",
        };
        writeln!(table, "{}", columns.iter().map(cell).collect::<String>())
    };
    add(&|(head, _)| head.to_string())?;
    rows.iter().try_for_each(|row| add(&|(_, cell)| cell(row)))?;
    if rows.len() > 1 {
        add(&|(head, _)| match *head {
            "STATUS" => "Total".into(),
            "COST" => format!("${:.2}", rows.iter().map(|row| row.cost).sum::<f64>()),
            _ => String::new(),
        })?;
    }
    Ok(String::from_utf8(table.into_inner()?)?.lines().map(str::to_owned).collect())
}

/// Each row fits into `width`, as far as the columns that can be left out allow.
fn table(rows: &[Row], all: bool, width: usize) -> Result<Vec<String>> {
    let mut columns = COLUMNS.to_vec();
    columns.retain(|(head, cell)| (*head != "PARENT" || all) && rows.iter().any(|row| !cell(row).is_empty()));
    let room = |lines: &[String]| width.saturating_sub(measure_text_width(&lines[0]));
    let mut lines = aligned(rows, &columns, usize::MAX)?;
    let dispensable: &[_] = match all {
        true => &[None, Some("TIME"), Some("CHANGES"), Some("MODEL"), Some("CHECK")],
        false if rows.iter().any(|row| !row.model.is_empty()) => &[Some("STARTED")],
        false => &[Some("TIME"), Some("STARTED")],
    };
    for left_out in dispensable {
        if room(&lines) < LEAST_LAST_WIDTH {
            columns.retain(|(head, _)| Some(*head) != *left_out);
            lines = aligned(rows, &columns, SHORT_PARENT_WIDTH)?;
        }
    }
    let room = room(&lines).max(8);
    let line = |(at, start): (usize, &String)| match at.checked_sub(1).map(|at| rows.get(at)) {
        None => format!("{BOLD}{start}{}{BOLD:#}", if all { "FOLDER" } else { "TASK" }),
        Some(None) => format!("{BOLD}{}{BOLD:#}", start.trim_end()),
        Some(Some(row)) if all => {
            format!("{start}{}", path_end(&text::one_line(&row.folder.to_string_lossy(), 500), room))
        }
        Some(Some(row)) => format!("{start}{}", truncate_str(&row.task, room, "…")),
    };
    Ok(lines.iter().enumerate().map(line).collect())
}

fn path_end(path: &str, width: usize) -> String {
    if measure_text_width(path) <= width {
        return path.to_owned();
    }
    let end = path.char_indices().map(|(at, _)| &path[at..]).find(|end| measure_text_width(end) < width);
    format!("…{}", end.unwrap_or_default())
}

#[test]
fn wide_characters_keep_the_columns_aligned_and_the_rows_within_the_terminal() {
    let row = |name: &str| {
        let runs = vec![crate::model::Run { task: "語".repeat(13), ..Default::default() }];
        let spec = crate::model::Spec { cwd: "語/".repeat(30).into(), ..Default::default() };
        agent_row(&Agent { id: "abcdef".into(), name: name.into(), runs, spec, ..Agent::default() })
    };
    for all in [false, true] {
        let lines = table(&[row("日本語の名前"), row("plain")], all, 80).unwrap();
        let place_of_cost = |line: &String| measure_text_width(line.split('$').next().unwrap());
        assert!(lines[1..].iter().all(|line| place_of_cost(line) == place_of_cost(&lines[3])), "{lines:#?}");
        assert!(lines.iter().all(|line| measure_text_width(line) <= 80) && lines[1].contains('…'), "{lines:#?}");
    }
}
