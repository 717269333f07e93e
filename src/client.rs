//! Reaching a supervisor from the command line.

use crate::framing::{Bounds, Line, Lines};
use crate::launch::home::Home;
use crate::protocol::{Frame, Numbered, RESUME_ADVICE, Reply, Request, VERSION};
use crate::record::{Agent, End, Status};
use crate::store::lease;
use anyhow::{Context, Result, bail};
use interprocess::local_socket::tokio::{Stream, prelude::*};
use interprocess::local_socket::{GenericFilePath, Name};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, ReadHalf, WriteHalf};

const PATIENCE: Duration = Duration::from_secs(10);

pub fn supervisor_died() -> String {
    format!("Offshoot's supervisor ended unexpectedly. {RESUME_ADVICE}")
}

/// A socket in `folder`; on Windows, a named pipe that is called after it.
pub fn socket_path(folder: &Path, name: &str) -> PathBuf {
    match cfg!(windows) {
        true => format!(r"\\.\pipe\{}-{name}", folder.file_name().unwrap_or_default().display()).into(),
        false => folder.join(name),
    }
}

pub fn socket_name(path: &Path) -> std::io::Result<Name<'_>> {
    path.to_fs_name::<GenericFilePath>()
}

pub fn supervisor_listens(home: &Home, parent: &str) -> bool {
    use interprocess::local_socket::{Stream, traits::Stream as _};
    lease::endpoint(home, parent).is_some_and(|address| socket_name(&address.socket).and_then(Stream::connect).is_ok())
}

/// For display: a run that is stored as running while no supervisor listens has failed.
pub fn mark_orphans(home: &Home, agents: &mut [Agent]) {
    for agent in agents.iter_mut().filter(|agent| agent.run().status() == Status::Running) {
        if !supervisor_listens(home, &agent.parent) {
            let run = agent.run_mut();
            run.end = Some(End {
                at: run.started_at.unwrap_or(run.queued_at),
                outcome: Status::Failed,
                cause: Some(supervisor_died()),
                wake: false,
                preview: String::new(),
                answer_bytes: 0,
                acknowledged: false,
            });
        }
    }
}

pub struct Client {
    frames: Lines<ReadHalf<Stream>>,
    writer: WriteHalf<Stream>,
}

impl Client {
    /// `None` if no supervisor runs for this parent.
    pub async fn connect(home: &Home, parent: &str) -> Result<Option<Client>> {
        let Some(endpoint) = lease::endpoint(home, parent) else { return Ok(None) };
        let Ok(stream) = Stream::connect(socket_name(&endpoint.socket)?).await else { return Ok(None) };
        let (reader, writer) = tokio::io::split(stream);
        let mut client = Client { frames: Lines::new(reader, Bounds { keep: 64 << 20, endless: usize::MAX }), writer };
        Ok(client.request(&Numbered { id: 0, request: Request::Hello { version: VERSION } }).await?.map(|_| client))
    }

    /// Starts a supervisor if there is none, and starts over if it leaves before it has replied.
    pub async fn call(home: &Home, parent: &str, request: Request) -> Result<Reply> {
        let (request, began) = (Numbered { id: 1, request }, Instant::now());
        while began.elapsed() < PATIENCE {
            match Client::connect(home, parent).await? {
                Some(mut client) => match client.request(&request).await? {
                    Some(reply) => return Ok(reply),
                    None => continue,
                },
                None => start_supervisor(home, parent).await?,
            }
        }
        bail!("The session's supervisor does not answer. Try again; `offshoot doctor` checks the set-up.")
    }

    /// `None` if the connection ended first.
    async fn request(&mut self, request: &Numbered) -> Result<Option<Reply>> {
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
    #[cfg(unix)]
    command.process_group(0);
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
