//! Reaching a supervisor from the command line.

use super::address::{endpoint, socket_name};
use super::framing::{Bounds, Line, Lines};
use crate::home::Home;
use crate::protocol::request::{Call, Hello, Numbered};
use crate::protocol::{Frame, VERSION};
use anyhow::{Context, Result, bail};
use interprocess::local_socket::tokio::{Stream, prelude::*};
use serde_json::value::RawValue;
use std::process::Stdio;
use std::time::{Duration, Instant};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, ReadHalf, WriteHalf};

const PATIENCE: Duration = Duration::from_secs(10);

pub struct Client {
    frames: Lines<ReadHalf<Stream>>,
    writer: WriteHalf<Stream>,
}

impl Client {
    /// `None` if no supervisor runs for this parent.
    pub async fn connect(home: &Home, parent: &str) -> Result<Option<Client>> {
        let Some(endpoint) = endpoint(home, parent) else { return Ok(None) };
        let Ok(stream) = Stream::connect(socket_name(&endpoint.socket)?).await else { return Ok(None) };
        let (reader, writer) = tokio::io::split(stream);
        let mut client = Client { frames: Lines::new(reader, Bounds { keep: 64 << 20, endless: usize::MAX }), writer };
        Ok(client.request(&Numbered { id: 0, request: Hello { version: VERSION }.into() }).await?.map(|_| client))
    }

    /// Starts a supervisor if there is none, and starts over if it leaves before it has replied.
    pub async fn call<C: Call>(home: &Home, parent: &str, call: C) -> Result<C::Reply> {
        let (request, began) = (Numbered { id: 1, request: call.into() }, Instant::now());
        while began.elapsed() < PATIENCE {
            match Client::connect(home, parent).await? {
                Some(mut client) => match client.request(&request).await? {
                    Some(reply) => return Ok(serde_json::from_str(reply.get())?),
                    None => continue,
                },
                None => start_supervisor(home, parent).await?,
            }
        }
        bail!("The session's supervisor does not answer. Try again; `offshoot doctor` checks the set-up.")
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
        // A connection that has ended shows as such in `next`.
        self.writer.write_all((serde_json::to_string(request)? + "\n").as_bytes()).await.ok();
        Ok(())
    }

    pub async fn next(&mut self) -> Result<Option<Frame>> {
        loop {
            match self.frames.next().await {
                Ok(Some(Line::Whole(line))) => {
                    return serde_json::from_slice(&line).context("The supervisor's reply is unreadable");
                }
                Ok(Some(Line::Head(_))) => {}
                Ok(None) | Err(_) => return Ok(None),
            }
        }
    }
}

async fn start_supervisor(home: &Home, parent: &str) -> Result<()> {
    let mut command = tokio::process::Command::new(std::env::current_exe()?);
    command
        .args(["supervise", "--protocol", &VERSION.to_string(), "--parent", parent, "--agent-dir"])
        .arg(&home.agent_dir);
    crate::os::platform::set_apart(&mut command);
    let mut process = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let line = BufReader::new(process.stdout.take().context("no pipe")?).lines().next_line().await?;
    match serde_json::from_str::<Result<bool, String>>(&line.context("The supervisor ended as it started")?)? {
        Ok(true) => {}
        // Another process holds the lease, and is about to listen or to leave.
        Ok(false) => tokio::time::sleep(Duration::from_millis(25)).await,
        Err(message) => bail!(message),
    }
    Ok(())
}
