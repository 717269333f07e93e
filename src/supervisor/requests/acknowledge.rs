//! A parent's Pi says that results are in its session, and so they are offered no more.

use crate::os::files;
use crate::protocol::request;
use crate::state::{ClientId, Input};
use crate::supervisor::Supervisor;
use anyhow::Result;
use std::fs::File;
use std::path::Path;

/// Windows syncs only a file that is open for writing.
fn sync_session(file: &Path) -> std::io::Result<()> {
    let session = files::absent_is_fine(File::options().append(true).open(file))?;
    session.map_or(Ok(()), |session| files::sync(&session))
}

impl Supervisor {
    /// Pi never syncs its session. After a loss of power, it could lack a result that the record calls delivered.
    pub fn acknowledge(&mut self, client: ClientId, request::Acknowledge { runs }: request::Acknowledge) -> Result<()> {
        let agent = runs.first().and_then(|run| self.state.accepted(run.as_str()));
        if let Some(file) = agent.and_then(|agent| agent.parent_file.clone()) {
            // The record's save comes after this in the queue. After a failure, the result has arrived all the same.
            self.on_disk(
                move || sync_session(&file),
                |_, synced| {
                    if let Err(error) = synced {
                        tracing::warn!(%error, "the parent's session could not be synced");
                    }
                },
            );
        }
        tracing::info!(client, ?runs, "results acknowledged");
        self.step(Input::Acknowledge(runs))
    }
}
