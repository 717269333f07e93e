//! The supervisor's disk work, done in order on a thread of its own.
//!
//! What follows from a record waits in the same queue: frames to clients, and the start of every job and run. So
//! nothing is acknowledged, delivered or started before it is stored, and a slow disk never holds the supervisor's task.

use super::{Sequel, Supervisor};
use crate::state::{ClientId, Input};
use anyhow::{Context, Result};
use std::collections::VecDeque;
use tokio::sync::{mpsc, oneshot};

type Chore = Box<dyn FnOnce() -> Sequel + Send>;

enum Queued {
    /// The thread has the chore, and will return its sequel.
    Chore,
    Follower(Sequel),
}

pub struct Disk {
    chores: std::sync::mpsc::Sender<Chore>,
    sequels: mpsc::UnboundedReceiver<Sequel>,
    queue: VecDeque<Queued>,
    /// The client whose request has been planned on the present state, and is being stored.
    admitted: Option<ClientId>,
    /// Inputs that have come during that admission.
    held_inputs: Vec<Input>,
}

impl Disk {
    pub fn start() -> Result<Disk> {
        let (chores, inbox) = std::sync::mpsc::channel::<Chore>();
        let (outbox, sequels) = mpsc::unbounded_channel();
        // Tokio's own threads may all be taken by jobs that wait for the supervisor.
        let work = move || inbox.into_iter().for_each(|chore| drop(outbox.send(chore())));
        std::thread::Builder::new().name("disk".into()).spawn(work).context("Cannot start a thread")?;
        Ok(Disk { chores, sequels, queue: VecDeque::new(), admitted: None, held_inputs: Vec::new() })
    }

    pub fn is_idle(&self) -> bool {
        self.queue.is_empty()
    }

    /// The client whose request is being stored. Until that ends, the state must stay as it is.
    pub fn admitted(&self) -> Option<ClientId> {
        self.admitted
    }

    /// Keeps an input from the state until the admission has ended.
    pub fn hold(&mut self, input: Input) {
        self.held_inputs.push(input);
    }

    /// The sequel of the oldest chore, for `Supervisor::end_chore`.
    pub async fn next_sequel(&mut self) -> Result<Sequel> {
        self.sequels.recv().await.context("The thread that writes the records has died")
    }
}

impl Supervisor {
    /// Does `work` after all earlier disk work, and then `sequel` on the supervisor's task. The sequel may come in the
    /// middle of an admission, so it may alter the state only through `feed`.
    pub(super) fn on_disk<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
        sequel: impl FnOnce(&mut Supervisor, T) + Send + 'static,
    ) {
        let chore = move || {
            let output = work();
            Box::new(|this: &mut Supervisor| sequel(this, output)) as Sequel
        };
        self.disk.queue.push_back(Queued::Chore);
        // If the thread has died, `next_sequel` says so.
        self.disk.chores.send(Box::new(chore)).ok();
    }

    /// Stores what a request has planned, before the state hears of it. No input reaches the state until `sequel`
    /// runs, so the plan still holds then, and a failed write leaves nothing to take back.
    pub(super) fn admit<T: Send + 'static>(
        &mut self,
        client: ClientId,
        store: impl FnOnce() -> T + Send + 'static,
        sequel: impl FnOnce(&mut Supervisor, T) + Send + 'static,
    ) {
        self.disk.admitted = Some(client);
        self.on_disk(store, |this, stored| {
            this.disk.admitted = None;
            sequel(this, stored);
            std::mem::take(&mut this.disk.held_inputs).into_iter().for_each(|input| this.feed(input));
            // A burst of requests would otherwise keep the children's reports waiting until its end.
            this.take_waiting_reports();
        });
    }

    /// Runs `follower` once the disk work that is queued now has ended, and at once if there is none.
    pub(super) fn once_stored(&mut self, follower: impl FnOnce(&mut Supervisor) + Send + 'static) {
        if self.disk.is_idle() {
            follower(self);
        } else {
            self.disk.queue.push_back(Queued::Follower(Box::new(follower)));
        }
    }

    /// Ends once the disk work that is queued now has ended.
    pub(super) fn all_stored(&mut self) -> impl Future<Output = ()> + use<> {
        let (sender, stored) = oneshot::channel::<()>();
        self.once_stored(|_| drop(sender));
        async { stored.await.unwrap_or_default() }
    }

    pub(super) fn end_chore(&mut self, sequel: Sequel) {
        self.disk.queue.pop_front();
        sequel(self);
        let is_follower = |queued: &mut Queued| matches!(queued, Queued::Follower(_));
        while let Some(Queued::Follower(follower)) = self.disk.queue.pop_front_if(is_follower) {
            follower(self);
        }
    }
}

/// Runs work that blocks on one of Tokio's threads. Every task of the supervisor shares one thread, a run's too.
pub async fn off_task<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(output) => output,
        Err(failure) => std::panic::resume_unwind(failure.into_panic()),
    }
}
