//! The way to the terminal of a person who waits for a job. A supervisor has none, so the command that the person
//! typed listens on a private socket, and runs in its own terminal what it is sent there.

use crate::protocol::{Foreground, ForegroundEnd};
use anyhow::{Context, Result};
use interprocess::local_socket::{GenericFilePath, Stream, prelude::*};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

pub struct Terminal(Stream);

impl Terminal {
    /// None if the person has left.
    pub fn at(socket: &Path) -> Option<Terminal> {
        socket.to_fs_name::<GenericFilePath>().and_then(Stream::connect).ok().map(Terminal)
    }

    /// Blocks until the command has ended.
    pub fn run(mut self, command: &Foreground) -> Result<ForegroundEnd> {
        self.0.write_all((serde_json::to_string(command)? + "\n").as_bytes())?;
        let mut reply = String::new();
        BufReader::new(self.0).read_line(&mut reply)?;
        serde_json::from_str(&reply).context("The terminal is gone")
    }
}
