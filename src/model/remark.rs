//! What the reply to a wait, a read or a stop says besides its results.

use super::Status;

#[derive(Clone, Debug, PartialEq)]
pub enum Remark {
    NothingToWaitFor,
    WaitEndedEarly,
    AlreadyDelivered {
        names: Vec<String>,
    },
    /// A question has ended a wait for these too.
    StillRunning {
        names: Vec<String>,
    },
    /// Their questions were delivered earlier.
    AwaitAnswers {
        names: Vec<String>,
    },
    /// The result is from before the run that is now under way.
    EarlierRun {
        name: String,
        status: Status,
    },
    NoAnswerYet {
        name: String,
        status: Status,
    },
    NothingRunning,
    NotRunning {
        name: String,
        outcome: Status,
    },
    Stopped {
        name: String,
        outcome: Status,
    },
}
