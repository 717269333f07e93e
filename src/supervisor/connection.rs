//! One client's socket.

use super::requests::prepare::{Work, prepare};
use crate::home::Home;
use crate::ipc::framing::{Bounds, Line, Lines};
use crate::model::AgentId;
use crate::protocol::{Env, Frame, request::Numbered};
use crate::state::ClientId;
use crate::wording::text;
use anyhow::{Result, anyhow};
use interprocess::local_socket::tokio::Stream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use tokio::io::{AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

const BOUNDS: Bounds = Bounds { keep: 8 << 20, endless: usize::MAX };
/// A client that falls this many frames behind is cut off. It reconnects, and is told everything afresh.
const BACKLOG: usize = 8192;

pub enum Incoming {
    Request(u64, Result<Work>),
    Closed,
}

pub struct Connection {
    frames: Option<mpsc::Sender<String>>,
    /// A transcript's events go separately: their sender waits for room, which the supervisor never does.
    pub events: mpsc::Sender<String>,
    /// Set from when a request is read until the supervisor has it. In between, git may take its time.
    is_preparing: Arc<AtomicBool>,
    pub attached: bool,
    /// A Pi's latest environment, which runs get only while that Pi is in control.
    pub env: Option<Arc<Env>>,
    pub watching: Option<AgentId>,
    /// Holds the task that forwards events, and ends it when replaced.
    pub viewer: JoinSet<()>,
}

/// Only a path that is not Unicode can fail.
fn unsendable(error: serde_json::Error) -> String {
    format!("Offshoot cannot report this: {error}.")
}

pub fn line(frame: &Frame) -> String {
    let json = serde_json::to_string(frame).or_else(|error| serde_json::to_string(&Frame::Warning(unsendable(error))));
    json.unwrap_or_default() + "\n"
}

pub fn reply_frame(id: u64, reply: Result<impl serde::Serialize>) -> Frame {
    match reply.map(|reply| serde_json::value::to_raw_value(&reply)) {
        Ok(Ok(reply)) => Frame::Reply { id, reply },
        Ok(Err(error)) => Frame::Error { id, message: unsendable(error) },
        Err(error) => Frame::Error { id, message: text::clip(format!("{error:#}").trim(), 8000) },
    }
}

impl Connection {
    pub fn open(
        client: ClientId,
        stream: Stream,
        home: Home,
        parent: String,
        inbox: mpsc::Sender<(ClientId, Incoming)>,
    ) -> (Connection, impl Future<Output = ()>) {
        let ((frames, frames_out), (events, events_out)) = (mpsc::channel(BACKLOG), mpsc::channel(4));
        let (reader, writer) = tokio::io::split(stream);
        let is_preparing = Arc::new(AtomicBool::new(false));
        let flag = is_preparing.clone();
        let task = async move {
            tokio::select! {
                () = read(client, reader, home, &parent, &inbox, &flag) => {}
                () = write(writer, frames_out, events_out) => {}
            }
            inbox.send((client, Incoming::Closed)).await.ok();
        };
        (
            Connection {
                frames: Some(frames),
                events,
                is_preparing,
                attached: false,
                env: None,
                watching: None,
                viewer: JoinSet::new(),
            },
            task,
        )
    }

    pub fn is_preparing(&self) -> bool {
        self.is_preparing.load(Relaxed)
    }

    pub fn send(&mut self, frame: &Frame) {
        self.frames.take_if(|frames| frames.try_send(line(frame)).is_err());
    }
}

/// One request at a time, so that a wait never overtakes the spawn that came before it.
async fn read(
    client: ClientId,
    reader: ReadHalf<Stream>,
    home: Home,
    parent: &str,
    inbox: &mpsc::Sender<(ClientId, Incoming)>,
    is_preparing: &AtomicBool,
) {
    let mut lines = Lines::new(reader, BOUNDS);
    while let Ok(Some(line)) = lines.next().await {
        is_preparing.store(true, Relaxed);
        let (id, work) = match &line {
            Line::Whole(bytes) => match serde_json::from_slice(bytes) {
                Ok(Numbered { id, request }) => {
                    tracing::info!(client, id, op = request.name(), "request");
                    (id, prepare(&home, parent, request).await)
                }
                Err(error) => (leading_id(bytes), Err(anyhow!("The supervisor cannot read the request: {error}."))),
            },
            Line::Head(bytes) => (
                leading_id(bytes),
                Err(anyhow!("The message is over the limit of 1 MiB. Put the material in a file and name the file.")),
            ),
        };
        // It fails only while the supervisor leaves, and the writer still has to say so.
        inbox.send((client, Incoming::Request(id, work))).await.ok();
        is_preparing.store(false, Relaxed);
    }
}

/// Clients put the id first, so that even a request that cannot be read gets its error.
fn leading_id(line: &[u8]) -> u64 {
    let rest = line.strip_prefix(b"{\"id\":").unwrap_or_default();
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).map(|&byte| char::from(byte));
    digits.collect::<String>().parse().unwrap_or_default()
}

async fn write(mut writer: WriteHalf<Stream>, mut frames: mpsc::Receiver<String>, mut events: mpsc::Receiver<String>) {
    loop {
        let next = tokio::select! {
            biased;
            frame = frames.recv() => frame,
            Some(event) = events.recv() => Some(event),
        };
        let Some(line) = next else { return };
        if writer.write_all(line.as_bytes()).await.is_err() {
            return;
        }
    }
}
