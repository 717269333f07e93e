//! What a client can ask, each with the type of its reply.

use super::{
    Caller, DialogAnswer, Handover, LandTarget, Landed, MemberTurn, ModelSwitch, Receipt, Repaired, Results, RunReport,
    Runtime, Settled, ShellOrder, SpawnOptions, Text,
};
use crate::model::{self, Actor, AgentId, LandAction, RunId, Trust};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::path::PathBuf;

#[derive(Serialize, Deserialize)]
pub struct Numbered {
    pub id: u64,
    #[serde(flatten)]
    pub request: Request,
}

pub trait Call: Into<Request> {
    type Reply: Serialize + DeserializeOwned;
}

/// Makes a struct of each request, and `Request` of them all. None is `Debug`, since they hold prompts.
macro_rules! requests {
    ($($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $field:ident: $kind:ty),* $(,)? } -> $reply:ty;)*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Serialize, Deserialize)]
            #[cfg_attr(test, derive(ts_rs::TS), ts(rename = concat!(stringify!($name), "Request")))]
            #[serde(rename_all = "camelCase")]
            pub struct $name { $($(#[$note])* pub $field: $kind),* }

            impl Call for $name {
                type Reply = $reply;
            }

            impl From<$name> for Request {
                fn from(call: $name) -> Request {
                    Request::$name(Box::new(call))
                }
            }
        )*

        #[derive(Serialize, Deserialize)]
        #[cfg_attr(test, derive(ts_rs::TS))]
        #[serde(tag = "op", rename_all = "camelCase")]
        pub enum Request { $($name(Box<$name>)),* }

        impl Request {
            pub fn name(&self) -> &'static str {
                match self { $(Request::$name(_) => stringify!($name)),* }
            }
        }

        #[cfg(test)]
        pub(super) fn each_reply(visitor: &mut impl ts_rs::TypeVisitor, config: &ts_rs::Config) -> Vec<(&'static str, String)> {
            vec![$({
                visitor.visit::<$reply>();
                (stringify!($name), <$reply as ts_rs::TS>::name(config))
            }),*]
        }
    };
}

requests! {
    Hello { version: u32 } -> ();
    /// A Pi shows this session. `host` names its process and survives `/reload`.
    Attach { host: String, can_answer: bool, runtime: Runtime } -> ();
    /// The Pi lives on, but is reloading or shows another session.
    Park { reloading: bool } -> ();
    /// The reply says what became of the runs.
    Quit {} -> Text;
    /// The name of the model that a template asks for, which only a Pi can resolve.
    TemplateModel { template: String, cwd: PathBuf, trust: Trust } -> Option<String>;
    /// The model has begun to write the spawn call `call`. It has a `name` once only the message is left to write.
    PrestartSpawn { call: String, name: Option<String>, options: SpawnOptions, caller: Caller } -> ();
    /// The task for a fork is being written. `tip` is the last entry in `snapshot`.
    PrestartFork { call: String, snapshot: PathBuf, tip: Option<String>, fork: model::Fork, caller: Caller } -> ();
    /// A message to an agent is being written. The reply is false if it is too soon to tell what that will start.
    PrestartResume { call: String, target: String, runtime: Runtime, trust: Trust } -> bool;
    /// These calls were prestarted, and have been made or never will be.
    Abandon { calls: Vec<String> } -> ();
    Spawn {
        run: RunId,
        call: String,
        name: String,
        message: String,
        options: SpawnOptions,
        caller: Caller,
        /// In place of `options.from`, for the user, who may name an agent of any parent.
        #[cfg_attr(test, ts(optional))]
        on_top_of: Option<model::AgentAddress>,
        /// Absent for the model and for a shell.
        #[cfg_attr(test, ts(optional))]
        by: Option<Actor>,
        #[cfg_attr(test, ts(skip))]
        shell: Option<ShellOrder>,
    } -> Receipt;
    Fork {
        run: RunId,
        call: String,
        task: String,
        by: Actor,
        worktree: bool,
        snapshot: PathBuf,
        tip: Option<String>,
        fork: model::Fork,
        caller: Caller,
    } -> Receipt;
    /// A side question that has been answered elsewhere becomes a result. `snapshot` is its conversation.
    Keep { run: RunId, question: String, answer: String, snapshot: PathBuf, fork: model::Fork, caller: Caller } -> Text;
    Send {
        run: RunId,
        target: String,
        message: String,
        by: Actor,
        anchor: Option<String>,
        runtime: Runtime,
        /// Absent from the command line, which leaves the agent's as it is.
        trust: Option<Trust>,
        model: Option<ModelSwitch>,
        /// A new cost limit, from the command line.
        #[cfg_attr(test, ts(optional))]
        cost_usd: Option<f64>,
    } -> Receipt;
    /// For the model.
    Diff { target: String } -> Text;
    /// `Progress` frames come until the reply. The fields from `run` on are those of a `Send`, which a resolve makes.
    Land {
        targets: Vec<LandTarget>,
        action: LandAction,
        force: bool,
        #[cfg_attr(test, ts(optional))]
        options: Option<model::ApplyOptions>,
        by: Actor,
        /// The model's active tools.
        tools: Vec<String>,
        run: RunId,
        anchor: Option<String>,
        runtime: Runtime,
        trust: Option<Trust>,
    } -> Landed;
    /// An apply that has the changes which it holds repaired, and lands those too. `Progress` frames come until the reply.
    LandAndRepair { land: Land } -> Repaired;
    /// From another supervisor, which lands these agents' changes. They are occupied until it disconnects.
    Reserve { targets: Vec<AgentId>, action: LandAction } -> Vec<Settled>;
    /// Brings what the views say of waiting changes up to date.
    Refresh {} -> ();
    /// For agents of one checkout.
    CommitMessage { agents: Vec<model::AgentAddress> } -> super::CommitDraft;
    Reconnect { agent: AgentId, repository: PathBuf } -> ();
    /// Leaves what a run would start with for the `offshoot open` that is about to take this agent over.
    AwaitPane { agent: AgentId, runtime: Runtime, trust: Option<Trust> } -> ();
    /// From the holder of the agent's lock.
    TakeOver { agent: AgentId } -> Handover;
    /// After the lock was given up.
    HandBack { agent: AgentId } -> Text;
    /// Without a target, stops every run.
    Stop { target: Option<String>, by: Actor } -> Results;
    /// `elsewhere` lists the runs that belong to other branches.
    Wait { targets: Vec<String>, all: bool, elsewhere: Vec<RunId> } -> Results;
    /// Ends a wait or a landing early.
    Cancel { request: u64 } -> ();
    Read { target: String } -> Results;
    /// It claims nothing.
    Report { run: RunId } -> RunReport;
    Claim { runs: Vec<RunId> } -> Results;
    Release { runs: Vec<RunId> } -> ();
    Acknowledge { runs: Vec<RunId> } -> ();
    List { prefix: Option<String>, everywhere: bool } -> Text;
    Answer { agent: AgentId, dialog: String, answer: DialogAnswer } -> ();
    /// Follows one agent's events, or none.
    Watch { agent: Option<AgentId> } -> ();
    /// From a shell: the agent's views until it has no run under way, and then the reply. It claims nothing.
    Join { agent: AgentId } -> Settled;
    /// From the command that feeds a batch. The group lasts as long as its connection. The reply comes only if it ends
    /// before that.
    OpenGroup { rules: model::GroupRules } -> model::GroupEnd;
    /// The reply comes when the command has something to do about this member.
    Offer { agent: AgentId, starts: u32 } -> MemberTurn;
    EndGroup { end: model::GroupEnd } -> ();
    /// Replies with warnings.
    Remove { agent: AgentId, force: bool } -> Vec<String>;
    /// From a shell that needs the lease. The reply is whether the supervisor had nothing to do, and so leaves.
    Retire {} -> bool;
}
