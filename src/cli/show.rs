use super::agents::{self, AgentJson};
use super::output::{self, BOLD, Format};
use crate::home::Home;
use crate::os::wall_clock;
use crate::store;
use crate::wording::{Reader, cause, check, note, text};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A name or id
    agent: String,
    #[command(flatten)]
    format: Format,
}

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct ShowJson<'a> {
    #[serde(flatten)]
    agent: AgentJson<'a>,
    notes: Vec<String>,
    changed_files: &'a [PathBuf],
    answer: &'a str,
}

pub fn run(home: &Home, args: Args) -> Result<()> {
    let agent = agents::find(agents::current(home)?, &args.agent)?;
    let (run, answer) = (agent.run(), &store::read_answer(&agent, agent.runs.len() - 1, u64::MAX)?);
    let notes: Vec<_> = run.notes.iter().map(|one| note::describe(one, &agent, Reader::Shell)).collect();
    if args.format.json {
        let changed_files = &run.changed_files;
        return output::print_json(&ShowJson { agent: agents::json(&agent), notes, changed_files, answer });
    }
    output::print(format!(
        "{BOLD}{}{BOLD:#} ({})  {}  {}  ${:.2}",
        agent.name,
        agent.short_id(),
        output::styled_status(run.status(), 0),
        output::duration(run.duration(wall_clock())),
        agent.cost()
    ))?;
    let facts = [
        ("Task", run.task.clone()),
        ("Model", agent.spec.model_name()),
        ("Template", agent.spec.template.clone().unwrap_or_default()),
        ("Folder", agent.spec.cwd.display().to_string()),
        ("Session", agent.session_file().display().to_string()),
        (
            "Cause",
            run.end.as_ref().and_then(|end| cause::describe(&agent, end, Some(Reader::Shell))).unwrap_or_default(),
        ),
        ("Check", run.check.as_ref().map(check::describe).unwrap_or_default()),
        (
            "Waits",
            run.question()
                .map(|_| format!("for an answer: `offshoot send {} <answer>`", agent.short_id()))
                .unwrap_or_default(),
        ),
        ("Changed", text::file_list(&run.changed_files, &agent.working_folder())),
        ("Notes", notes.join("\n")),
    ];
    for (label, fact) in facts.iter().filter(|(_, fact)| !fact.is_empty()) {
        output::print(format!("{label:9}{}", text::plain(fact).replace('\n', "\n         ")))?;
    }
    if answer.is_empty() { Ok(()) } else { output::print(format!("\n{}", text::plain(answer))) }
}
