//! What a running agent is doing, in a word or a few.

use super::text;
use crate::model::Activity;

pub fn describe(activity: &Activity) -> String {
    match activity {
        Activity::SettingUp(command) => format!("set-up: {}", text::one_line(command, 200)),
        Activity::Starting => "starting".into(),
        Activity::AwaitingLauncher => "waiting for the launcher".into(),
        Activity::Thinking => "thinking".into(),
        Activity::Writing => "writing".into(),
        Activity::Calling(call) => call.clone(),
        Activity::Retrying => "retrying".into(),
        Activity::Compacting => "compacting".into(),
        Activity::Checking(command) => format!("check: {}", text::one_line(command, 200)),
        Activity::Landing => "landing".into(),
        Activity::AwaitingChecks => "waiting for other checks".into(),
        Activity::Stopping => "stopping".into(),
        Activity::Recovering => "recovering".into(),
    }
}
