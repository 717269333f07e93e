//! Reaching a supervisor from the command line.

use super::address::{endpoint, socket_name};
use super::framing::{Bounds, Line, Lines};
use super::silence::longest_silence;
use crate::home::Home;
use crate::os::{clock::within, platform, sweep::MARKER};
use crate::protocol::request::{Call, Hello, Numbered};
use crate::protocol::{Frame, VERSION};
use anyhow::{Context, Result, bail, ensure};
use interprocess::local_socket::tokio::{Stream, prelude::*};
use serde_json::value::RawValue;
use std::process::Stdio;
use std::time::{Duration, Instant};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, ReadHalf, WriteHalf};

const PATIENCE: Duration = Duration::from_secs(10);
/// A new supervisor may first have to end what a dead one left.
const START: Duration = Duration::from_secs(60);

const MAX_FRAME_MIB: usize = 64;

pub struct Client {
    parent: String,
    frames: Lines<ReadHalf<Stream>>,
    writer: WriteHalf<Stream>,
}

impl Client {
    /// `None` if no supervisor runs for this parent.
    pub async fn connect(home: &Home, parent: &str) -> Result<Option<Client>> {
        let Some(endpoint) = endpoint(home, parent) else { return Ok(None) };
        let Ok(stream) = Stream::connect(socket_name(&endpoint.socket)?).await else { return Ok(None) };
        let (reader, writer) = tokio::io::split(stream);
        let frames = Lines::new(reader, Bounds { keep: MAX_FRAME_MIB << 20, endless: usize::MAX });
        let mut client = Client { parent: parent.to_owned(), frames, writer };
        Ok(client.request(&Numbered { id: 0, request: Hello { version: VERSION }.into() }).await?.map(|_| client))
    }

    /// Starts a supervisor if there is none, and starts over if it leaves before it has replied.
    pub async fn call<C: Call>(home: &Home, parent: &str, call: C) -> Result<C::Reply> {
        // Counted from after the first try, since a start takes as long as reading every record does.
        let (request, mut tried) = (Numbered { id: 1, request: call.into() }, None::<Instant>);
        while tried.is_none_or(|at| at.elapsed() < PATIENCE) {
            match Client::connect(home, parent).await? {
                Some(mut client) => {
                    if let Some(reply) = client.request(&request).await? {
                        return Ok(serde_json::from_str(reply.get())?);
                    }
                }
                None => start_supervisor(home, parent).await?,
            }
            tried.get_or_insert_with(Instant::now);
        }
        bail!(hangs(parent))
    }

    /// `None` if the connection ended first.
    async fn request(&mut self, request: &Numbered) -> Result<Option<Box<RawValue>>> {
        self.send(request).await?;
        while let Some(frame) = self.next().await? {
            match frame {
                Frame::Reply { reply, .. } => return Ok(Some(reply)),
                Frame::Error { message, .. } => bail!(message),
                _ => {}
            }
        }
        Ok(None)
    }

    pub async fn send(&mut self, request: &Numbered) -> Result<()> {
        let line = serde_json::to_string(request)? + "\n";
        // A connection that has ended shows as such in `next`.
        within(longest_silence(), self.writer.write_all(line.as_bytes()))
            .await
            .map(drop)
            .with_context(|| hangs(&self.parent))
    }

    pub async fn next(&mut self) -> Result<Option<Frame>> {
        loop {
            match within(longest_silence(), self.frames.next()).await.with_context(|| hangs(&self.parent))? {
                Ok(Some(Line::Whole(line))) => {
                    match serde_json::from_slice(&line).context("The supervisor's reply is unreadable")? {
                        Frame::Alive(()) => {}
                        frame => return Ok(Some(frame)),
                    }
                }
                Ok(Some(Line::Head(head))) => check_skippable(&head)?,
                Ok(None) | Err(_) => return Ok(None),
            }
        }
    }
}

/// A view or an event is followed by others, but whoever skips a reply waits for ever.
fn check_skippable(head: &[u8]) -> Result<()> {
    ensure!(
        !head.starts_with(br#"{"reply""#),
        "The supervisor's reply is over the limit of {MAX_FRAME_MIB} MiB. What was asked has taken effect; \
         `offshoot show` reads the agent from its files."
    );
    Ok(())
}

fn hangs(parent: &str) -> String {
    format!(
        "Offshoot's supervisor does not answer. What was asked may still take effect. If it stays so, kill the \
         process `offshoot supervise --parent {parent}`: its runs then fail, and can be resumed."
    )
}

async fn start_supervisor(home: &Home, parent: &str) -> Result<()> {
    let mut command = tokio::process::Command::new(std::env::current_exe()?);
    command
        .args(["supervise", "--parent", parent, "--protocol", &VERSION.to_string(), "--agent-dir"])
        .arg(&home.agent_dir);
    // It serves its own parent, even if an agent's command starts it.
    command.env_remove(MARKER).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut process = platform::spawn_detached(&mut command)?;
    let mut lines = BufReader::new(process.stdout.take().context("no pipe")?).lines();
    let line = within(START, lines.next_line()).await.with_context(|| hangs(parent))??;
    match serde_json::from_str::<Result<bool, String>>(&line.context("The supervisor ended as it started")?)? {
        Ok(true) => {}
        // Another process holds the lease, and is about to listen or to leave.
        Ok(false) => tokio::time::sleep(Duration::from_millis(25)).await,
        Err(message) => bail!(message),
    }
    Ok(())
}

#[tokio::test]
async fn a_reply_past_the_limit_is_an_error_and_a_long_warning_is_skipped() {
    let (listener, endpoint, _folder) = super::listener::open().unwrap();
    let (stream, accepted) = tokio::join!(Stream::connect(socket_name(&endpoint.socket).unwrap()), listener.accept());
    let ((reader, writer), mut supervisor) = (tokio::io::split(stream.unwrap()), accepted.unwrap());
    let frames = Lines::new(reader, Bounds { keep: 50, endless: usize::MAX });
    let mut client = Client { parent: String::new(), frames, writer };
    let long = "x".repeat(50);
    let reply = Frame::Reply { id: 1, reply: serde_json::value::to_raw_value(&long).unwrap() };
    for frame in [Frame::Warning(long), Frame::Owner(true), reply] {
        supervisor.write_all((serde_json::to_string(&frame).unwrap() + "\n").as_bytes()).await.unwrap();
    }
    assert!(matches!(client.next().await, Ok(Some(Frame::Owner(true)))));
    assert!(client.next().await.unwrap_err().to_string().contains("over the limit"));
}
