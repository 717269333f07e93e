//! What a supervisor does by the clock: it judges limits, shows that it is alive, and sees that it can be reached.

use super::Supervisor;
use crate::ipc::{listener, silence::longest_silence};
use crate::model::Millis;
use crate::os::{clock::BEAT, platform};
use crate::protocol::{Endpoint, Frame};
use crate::state::Input;
use anyhow::Result;
use interprocess::local_socket::tokio::Listener;
use std::time::Duration;
use tempfile::TempDir;
use tokio::time::Instant;

/// Several may be late before a client gives up.
const SIGNS_OF_LIFE_PER_SILENCE: u32 = 5;
/// What children wrote during a pause takes a moment to be read.
const READ_FIRST: Duration = Duration::from_millis(50);

pub struct Pulse {
    pub next_beat: Instant,
    was_due: bool,
    last_sign_of_life: Millis,
    endpoint: Endpoint,
    /// Children may still use what is left in them.
    earlier_folders: Vec<TempDir>,
}

impl Pulse {
    pub fn new(endpoint: Endpoint) -> Pulse {
        Pulse { next_beat: Instant::now(), was_due: false, last_sign_of_life: 0, endpoint, earlier_folders: Vec::new() }
    }

    pub fn beat(&mut self, supervisor: &mut Supervisor, listener: &mut Listener) {
        let now = supervisor.clock.now();
        let time_left = supervisor.state.deadline().map_or(BEAT, |at| Duration::from_millis(at.saturating_sub(now)));
        if time_left.is_zero() && self.was_due && !supervisor.is_admitting() {
            supervisor.feed(Input::Tick);
        }
        self.was_due = time_left.is_zero() && !self.was_due;
        self.next_beat = Instant::now() + time_left.clamp(READ_FIRST, BEAT);

        let silent_for = Duration::from_millis(now.saturating_sub(self.last_sign_of_life));
        if silent_for >= longest_silence() / SIGNS_OF_LIFE_PER_SILENCE {
            self.last_sign_of_life = now;
            supervisor.connections.values_mut().for_each(|connection| connection.send(&Frame::Alive(())));
        }
        self.stay_reachable(supervisor, listener);
    }

    pub fn stay_reachable(&mut self, supervisor: &mut Supervisor, listener: &mut Listener) {
        if platform::is_socket_gone(&self.endpoint.folder, &self.endpoint.socket) {
            match self.listen_again(supervisor) {
                Ok(new) => *listener = new,
                Err(error) => supervisor.warn(format!("The supervisor's socket was removed. {error}.")),
            }
        }
    }

    /// In a new folder: another user may have taken the old one's name.
    fn listen_again(&mut self, supervisor: &mut Supervisor) -> Result<Listener> {
        let (listener, endpoint, folder) = listener::open()?;
        supervisor.lease.publish(&endpoint)?;
        tracing::warn!("the socket was removed, and has been made anew");
        supervisor.workers.move_sockets(endpoint.folder.clone());
        self.earlier_folders.push(std::mem::replace(&mut supervisor.scratch, folder));
        self.endpoint = endpoint;
        Ok(listener)
    }
}
