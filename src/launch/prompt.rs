//! What an agent is told besides its task.

use crate::model::ForkKind;

/// Not in the default `SYSTEM.md`, since users already have a copy of that.
const REPORT: &str = "Unless you are given another form for it, start your last message with your conclusion.";
const LEFT_RUNNING: &str = "A server or any other process that you leave running is ended when you finish.";
const ASKING: &str = "Whatever is said above, you can ask a question: call ask_parent when a wrong guess would \
    waste the work and the answer is not in the files. Decide smaller matters yourself.";

pub fn system_prompt(base: &str, template_body: &str, can_ask: bool) -> String {
    let mut parts = vec![base.trim(), REPORT, LEFT_RUNNING];
    if can_ask {
        parts.push(ASKING);
    }
    parts.push(template_body);
    parts.join("\n\n").trim().to_owned()
}

/// The message that opens a fork's own part of the conversation.
pub fn fork_message(kind: ForkKind, task: &str) -> String {
    let tools = if kind == ForkKind::Full { LEFT_RUNNING } else { "You can only read: any other tool will fail." };
    format!(
        "You are now a side worker: a fork of the conversation above, which goes on without you. Do not carry on \
         its work, and start no agents. {tools} Do only this one task, then end with a complete, short answer \
         that starts with your conclusion.\n\n\
         Task:\n{task}"
    )
}
