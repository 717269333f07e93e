use super::agents::{self, AgentJson};
use super::output::{self, BOLD, Format};
use crate::home::Home;
use crate::ipc::client::Client;
use crate::model::Agent;
use crate::os::wall_clock;
use crate::protocol::Frame;
use crate::protocol::request::{Numbered, Watch};
use crate::store;
use crate::wording::{Reader, cause, check, note, text, workspace};
use anyhow::Result;
use std::path::PathBuf;
use std::time::Duration;

/// What is stored can be shown without a supervisor that hangs.
const LIVE_PATIENCE: Duration = Duration::from_secs(2);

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
    activity: Option<&'a str>,
}

/// What a run is doing, and the latest that it has said. Only its supervisor knows.
async fn live(home: &Home, agent: &Agent) -> Result<Option<(String, String)>> {
    let Some(mut client) = Client::connect(home, &agent.parent).await? else { return Ok(None) };
    client.send(&Numbered { id: 1, request: Watch { agent: Some(agent.id.clone()) }.into() }).await?;
    while let Some(frame) = client.next().await? {
        if let Frame::Agent(view) = frame {
            let activity = view.dialogs.first().map_or(view.activity, |dialog| format!("needs you: {}", dialog.title));
            return Ok(Some((activity, view.output)).filter(|(activity, _)| !activity.is_empty()));
        }
    }
    Ok(None)
}

pub async fn run(home: &Home, args: Args) -> Result<()> {
    let agent = agents::made_current(home, agents::as_current(home, agents::named(home, &args.agent)?));
    let (run, answer) = (agent.run(), &store::read_answer(&agent, agent.runs.len() - 1, u64::MAX)?);
    let notes: Vec<_> = run.notes.iter().map(|one| note::describe(one, &agent, Reader::Shell)).collect();
    let mut now = None;
    if agent.is_active() {
        match tokio::time::timeout(LIVE_PATIENCE, live(home, &agent)).await.map_err(Into::into).flatten() {
            Ok(live) => now = live,
            Err(error) => output::complain(&format!("Its supervisor did not say what it is doing: {error:#}")),
        }
    }
    let (activity, said) = now.unzip();
    if args.format.json {
        let (changed_files, activity) = (&run.changed_files, activity.as_deref());
        return output::print_json(&ShowJson { agent: agents::json(&agent), notes, changed_files, answer, activity });
    }
    output::print(format!(
        "{BOLD}{}{BOLD:#} ({})  {}  {}  ${:.2}",
        agent.name,
        agent.short_id(),
        output::styled_state(&agent, 0),
        output::duration(run.duration(wall_clock())),
        agent.cost()
    ))?;
    let cached = run.usage.cache_share().map(|share| format!("{}% of this run's input", (share * 100.0).floor()));
    let facts = [
        ("Task", agent.task().to_owned()),
        ("Latest", agent.latest_message().unwrap_or_default().to_owned()),
        ("Now", activity.unwrap_or_default()),
        ("Output", said.unwrap_or_default()),
        ("Model", agent.spec.model_name()),
        ("Cached", cached.unwrap_or_default()),
        ("Template", agent.spec.template.clone().unwrap_or_default()),
        ("Folder", agent.spec.cwd.display().to_string()),
        ("Session", agent.session_file().display().to_string()),
        (
            "Cause",
            run.end.as_ref().and_then(|end| cause::describe(&agent, end, Some(Reader::Shell))).unwrap_or_default(),
        ),
        ("Check", agent.check().map(|verdict| check::with_origin(verdict, &agent.spec)).unwrap_or_default()),
        (
            "Waits",
            run.question()
                .map(|_| format!("for an answer: `offshoot send {} <answer>`", agent.short_id()))
                .unwrap_or_default(),
        ),
        ("Changed", text::file_list(&run.changed_files, &agent.working_folder())),
        ("Changes", agent.changes.as_ref().map(workspace::brief).unwrap_or_default()),
        ("Notes", notes.join("\n")),
    ];
    for (label, fact) in facts.iter().filter(|(_, fact)| !fact.is_empty()) {
        output::print(format!("{label:9}{}", text::plain(fact).replace('\n', "\n         ")))?;
    }
    if answer.is_empty() { Ok(()) } else { output::print(format!("\n{}", text::plain(answer))) }
}
