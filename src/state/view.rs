//! An agent as clients see it.

use super::Parent;
use super::occupation::Occupation;
use crate::change::due::{Dueness, dueness};
use crate::model::{Activity, Agent, AgentId, Cause, Forecast, LandAction, Obstacle, Place, Run};
use crate::protocol::{AgentView, ChangesView, Offer};
use crate::wording::{Reader, activity, cause, excerpt, news, workspace};

/// The view of a record alone, without what its live process is doing.
pub fn stored_view(agent: &Agent) -> AgentView {
    let (spec, run) = (&agent.spec, agent.run());
    let offer = |run: &Run| {
        let end = run.end.as_ref().filter(|end| !end.acknowledged)?;
        Some(Offer { run: run.id.clone(), anchors: run.anchors.clone(), wake: end.wake, usage: run.usage })
    };
    AgentView {
        id: agent.id.clone(),
        short_id: agent.short_id().to_owned(),
        name: agent.name.clone(),
        status: run.status(),
        run: run.id.clone(),
        anchors: run.anchors.clone(),
        parent: agent.parent.clone(),
        task: agent.task().to_owned(),
        message: agent.latest_message().map(str::to_owned),
        template: spec.template.clone(),
        provider: spec.provider.clone(),
        model: spec.model.clone(),
        tools: spec.tools.clone(),
        read_only: spec.is_read_only(),
        private: spec.is_private(),
        inherited: spec.fork.as_ref().map(|fork| fork.inherited),
        cwd: agent.working_folder(),
        session_file: agent.session_file(),
        queued_at: run.queued_at,
        started_at: run.started_at,
        ended_at: run.end.as_ref().map(|end| end.at),
        usage: run.usage,
        cache_share: run.usage.cache_share(),
        cost: agent.cost(),
        cause: run.end.as_ref().and_then(|end| cause::describe(agent, end, Some(Reader::Pi))),
        check: agent.check().cloned(),
        failure: failure_of(agent),
        question: run.question().map(str::to_owned),
        denied_paths: crate::wording::confinement::remedies_in(&run.notes),
        taken_over: agent.taken_over_at.is_some(),
        has_worktree: spec.worktree.is_some(),
        from: agent.on_top_of().map(|first| first.name.clone()),
        attempt: agent.attempt.clone(),
        changes: changes_view(agent),
        news: news::of(agent),
        activity: String::new(),
        is_unguarded: spec.template.as_deref() == Some("worker")
            && spec.worktree.is_none()
            && spec.check.is_none()
            && !spec.is_read_only(),
        recovering: false,
        output: run.end.as_ref().map(|end| end.preview.clone()).unwrap_or_default(),
        dialogs: Vec::new(),
        offers: agent.runs.iter().filter_map(offer).collect(),
    }
}

fn failure_of(agent: &Agent) -> Option<String> {
    match agent.run().cause() {
        Some(Cause::SetupFailed { output, .. }) => Some(excerpt::headline(output)),
        _ => agent.check().filter(|check| !check.passed).map(|check| excerpt::headline(&check.output)),
    }
}

fn changes_view(agent: &Agent) -> Option<ChangesView> {
    use LandAction::{Apply, Check, Discard, Resolve, Undo};
    let changes = agent.changes.as_ref()?;
    // A failed check is shown as such, and changes that are built on others only have their turn after those.
    let is_shown_otherwise = |blocker: &Obstacle| matches!(blocker, Obstacle::FailsAlone(_) | Obstacle::NeedsFirst(_));
    let is_blocked = changes.blocker.as_ref().is_some_and(|blocker| !is_shown_otherwise(blocker))
        || matches!(changes.forecast, Some(Forecast::Fails { .. }));
    let is_at_rest = !agent.is_active() && agent.taken_over_at.is_none();
    let actions = [Apply, Undo, Resolve, Discard, Check].into_iter();
    Some(ChangesView {
        state: changes.state(),
        text: workspace::brief(changes),
        is_ready: changes.is_waiting() && dueness(agent, Apply, false) == Dueness::Due,
        is_blocked: is_blocked && changes.follow_up_on.is_none(),
        follow_up_on: changes.follow_up_on.clone(),
        can_commit: is_at_rest && (changes.is_waiting() || changes.place == Place::Files),
        actions: actions.filter(|action| is_at_rest && changes.invites(*action)).collect(),
    })
}

impl Parent {
    pub fn view(&self, id: &AgentId) -> AgentView {
        let agent = self.agent(id);
        let mut view = stored_view(agent);
        view.offers.retain(|offer| !self.withheld.contains(&offer.run));
        if let Some(process) = self.occupied.process(id).filter(|process| agent.runs[process.run].end.is_none()) {
            view.activity = activity::describe(&process.activity);
            view.recovering = process.activity == Activity::Recovering;
            view.output = process.output.clone();
            view.dialogs = process.dialogs.iter().map(|open| open.dialog.clone()).collect();
        } else if let Some(Occupation::Landing(landing)) = self.occupied.0.get(id) {
            view.activity = landing.activity.as_ref().map(activity::describe).unwrap_or_default();
        } else if let Some(first) = self.waits_for(id) {
            view.activity = format!("waiting for {}", first.name);
        }
        view
    }
}
