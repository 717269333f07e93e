//! `offshoot log`: what an agent's set-ups and checks have printed.

use super::{agents, follow, output};
use crate::home::Home;
use crate::ipc::address::supervisor_lives;
use crate::model::Agent;
use crate::os::files;
use crate::store::logs::{self, Log};
use crate::wording::text;
use anyhow::Result;
use std::fs::File;
use std::io::{Read, Write};
use std::time::Duration;

const LOOK_AGAIN: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Args {
    /// A name or id
    agent: String,
    /// Keep printing until its run, landing or check ends
    #[arg(short, long)]
    follow: bool,
    /// All that are kept, oldest first
    #[arg(long)]
    all: bool,
}

pub async fn run(home: &Home, args: Args) -> Result<()> {
    let agent = agents::named(home, &args.agent)?;
    let kept = logs::of_agent(&agent.folder)?;
    let mut printer = Printer { agent: &agent, newest: kept.last().cloned(), open: Vec::new(), has_printed: false };
    let wanted = if args.all { &kept[..] } else { latest(&agent, &kept) };
    wanted.iter().try_for_each(|log| printer.open(log))?;
    printer.print()?;
    if args.follow {
        let mut settled = std::pin::pin!(settled(home, &agent));
        let mut is_settled = false;
        while !is_settled || !printer.open.is_empty() {
            tokio::select! {
                outcome = &mut settled, if !is_settled => is_settled = outcome.map(|()| true)?,
                () = tokio::time::sleep(LOOK_AGAIN) => {}
            }
            printer.open_new()?;
            printer.print()?;
        }
    }
    if !printer.has_printed {
        output::tell(&format!("No set-up or check has run for {} yet.", agent.name));
    }
    Ok(())
}

/// After a failure, other files may have been checked to find its cause. The failure is then what is asked for.
fn latest<'a>(agent: &Agent, kept: &'a [Log]) -> &'a [Log] {
    let stands_failed = agent.check().is_some_and(|check| !check.passed);
    let running = kept.iter().rposition(Log::is_running);
    let failure = kept.iter().rposition(Log::has_failed).filter(|_| stands_failed);
    running.or(failure).or(kept.len().checked_sub(1)).map_or(&[], |at| &kept[at..=at])
}

async fn settled(home: &Home, agent: &Agent) -> Result<()> {
    if supervisor_lives(home, &agent.parent) {
        follow::settled(home, &agent.parent, &agent.id, |_| {}).await?;
    }
    Ok(())
}

struct Printer<'a> {
    agent: &'a Agent,
    /// Any log after this one has not been seen.
    newest: Option<Log>,
    /// Those that are not printed to their end, oldest first.
    open: Vec<Reader>,
    has_printed: bool,
}

impl Printer<'_> {
    fn open(&mut self, log: &Log) -> Result<()> {
        let file = files::absent_is_fine(File::open(&log.path))?;
        self.open.extend(file.map(|file| Reader { log: log.clone(), file, unprinted: Vec::new() }));
        Ok(())
    }

    fn open_new(&mut self) -> Result<()> {
        for log in logs::of_agent(&self.agent.folder)? {
            if self.newest.as_ref().is_none_or(|newest| log > *newest) {
                self.open(&log)?;
                self.newest = Some(log);
            }
        }
        Ok(())
    }

    /// Stops at the first log that is still being written, so that two never mix.
    fn print(&mut self) -> Result<()> {
        while let Some(reader) = self.open.first_mut() {
            let is_complete = !reader.log.is_running();
            let mut stdout = std::io::stdout().lock();
            stdout.write_all(reader.read(is_complete)?.as_bytes())?;
            stdout.flush()?;
            self.has_printed = true;
            if !is_complete {
                break;
            }
            self.open.remove(0);
        }
        Ok(())
    }
}

struct Reader {
    log: Log,
    file: File,
    unprinted: Vec<u8>,
}

impl Reader {
    /// The text that was added since the last call.
    fn read(&mut self, is_complete: bool) -> Result<String> {
        self.file.read_to_end(&mut self.unprinted)?;
        // What follows may be the rest of a character, or of a CRLF.
        let last_whole = self.unprinted.iter().rposition(|byte| byte.is_ascii() && *byte != b'\r');
        let length = if is_complete { self.unprinted.len() } else { last_whole.map_or(0, |at| at + 1) };
        let bytes: Vec<u8> = self.unprinted.drain(..length).collect();
        Ok(text::plain(&String::from_utf8_lossy(&bytes)))
    }
}
