use super::agents;
use super::outcome::RunExit;
use super::output::{self, BOLD, Format};
use crate::driver::events::{Event, Field, Message};
use crate::home::Home;
use crate::ipc::client::Client;
use crate::model::{Agent, Cause};
use crate::os::files::absent_is_fine;
use crate::protocol::{
    Frame,
    request::{Numbered, Watch},
};
use crate::store;
use crate::wording::{cause, text};
use anyhow::{Result, bail};
use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A name or id
    agent: String,
    /// Keep printing until the run ends
    #[arg(short, long)]
    follow: bool,
    /// Exit as `run` would: 1 if the run or its check failed, 5 for a question
    #[arg(long)]
    exit_status: bool,
    /// How many messages to start with
    #[arg(short = 'n', long, default_value_t = 10, value_name = "COUNT")]
    messages: usize,
    #[command(flatten)]
    format: Format,
}

/// Public, one to a line.
#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Said {
    role: String,
    text: String,
    tool_calls: Vec<String>,
}

/// A session file, read up to its last whole line.
struct Session {
    file: PathBuf,
    offset: u64,
    /// The header, and the entries that a fork inherited.
    lines_to_skip: usize,
    format: Format,
}

pub async fn run(home: &Home, args: Args) -> Result<()> {
    let agent = agents::named(home, &args.agent)?;
    let lines_to_skip = 1 + agent.spec.fork.as_ref().map_or(0, |fork| fork.inherited);
    let mut session = Session { file: agent.session_file(), offset: 0, lines_to_skip, format: args.format };
    session.print_new(args.messages)?;
    if args.follow && agent.is_active() {
        follow(home, &agent, &mut session).await?;
    }
    if !args.exit_status {
        return Ok(());
    }
    let mut agent = agents::as_current(home, store::read_record(&agent.folder)?.unwrap_or(agent));
    // A queued run whose supervisor has died starts only with the next one.
    if args.follow && agent.is_active() {
        agent = super::follow::settled(home, &agent.parent, &agent.id, |_| {}).await?;
        session.print_new(usize::MAX)?;
    }
    RunExit::of(&agent).exit()
}

async fn follow(home: &Home, agent: &Agent, session: &mut Session) -> Result<()> {
    if let Some(mut client) = Client::connect(home, &agent.parent).await? {
        client.send(&Numbered { id: 1, request: Watch { agent: Some(agent.id.clone()) }.into() }).await?;
        loop {
            match client.next().await? {
                Some(Frame::Agent(view)) if view.ended_at.is_some() => break,
                Some(Frame::Bye(())) => break,
                Some(Frame::Event { event, .. }) if Field::parse(event.get()).key("type").text() != "message_end" => {}
                Some(_) => session.print_new(usize::MAX)?,
                None => bail!(cause::fact(&Cause::SupervisorDied, None)),
            }
        }
    }
    session.print_new(usize::MAX)
}

impl Session {
    fn print_new(&mut self, at_most: usize) -> Result<()> {
        let Some(file) = absent_is_fine(std::fs::File::open(&self.file))? else { return Ok(()) };
        let (mut reader, mut line, mut latest) = (BufReader::new(file), Vec::new(), VecDeque::new());
        reader.seek(SeekFrom::Start(self.offset))?;
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.offset += line.len() as u64;
            match self.lines_to_skip.checked_sub(1) {
                Some(left) => self.lines_to_skip = left,
                None => latest.extend(said(&String::from_utf8_lossy(&line))),
            }
            latest.drain(..latest.len().saturating_sub(at_most));
            line.clear();
        }
        latest.iter().try_for_each(|said| if self.format.json { output::print_json(said) } else { print(said) })
    }
}

fn said(entry: &str) -> Option<Said> {
    let message: Message = serde_json::from_str::<Event>(entry).ok()?.message.get()?;
    let text = Some(message.text()).filter(|text| !text.is_empty()).unwrap_or_else(|| message.error_message.text());
    (message.role != "system").then(|| Said { text, tool_calls: message.calls(), role: message.role })
}

fn print(said: &Said) -> Result<()> {
    let calls = said.tool_calls.iter().map(|call| format!("→ {call}"));
    let lines: Vec<_> =
        [text::plain(said.text.trim())].into_iter().filter(|text| !text.is_empty()).chain(calls).collect();
    output::print(format!("{BOLD}{}{BOLD:#}\n{}\n", text::one_line(&said.role, 40), lines.join("\n")))
}
