//! What an agent is told besides its task.

use crate::model::ForkKind;

/// Not in the default `SYSTEM.md`, since users already have a copy of that.
const REPORT: &str = "Unless you are given another form for it, start your last message with your conclusion.";
const LEFT_RUNNING: &str = "A server or any other process that you leave running is ended when you finish.";
const ASKING: &str = "Call ask_parent when a wrong guess would waste the work and the answer is not in the files. \
    Decide smaller matters yourself, and say what you assumed.";
/// The copies of `SYSTEM.md` that earlier releases made have this sentence too.
const NOT_ASKING: &str = "Nobody can answer questions, so decide, and say what you assumed.";

pub fn system_prompt(base: &str, template_body: &str, can_ask: bool) -> String {
    let base = base.replace(&format!(" {NOT_ASKING}"), "");
    let questions = if can_ask { ASKING } else { NOT_ASKING };
    [base.trim(), REPORT, LEFT_RUNNING, questions, template_body].join("\n\n").trim().to_owned()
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

#[test]
fn an_agent_is_told_once_whether_it_may_ask() {
    for base in ["Do the task.".to_owned(), format!("Do the task. {NOT_ASKING}")] {
        for can_ask in [true, false] {
            let prompt = system_prompt(&base, "", can_ask);
            assert_eq!(prompt.matches("ask_parent").count(), usize::from(can_ask));
            assert_eq!(prompt.matches("Nobody can answer").count(), usize::from(!can_ask));
        }
    }
}
