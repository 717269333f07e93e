//! A check of the combination before anyone asks, and how long its forecast holds.

use super::gate::{CALL, RENAME, land, proof, with_check};
use super::*;
use crate::model::{Forecast, Proof};
use crate::workspace::land::rehearsal;
use crate::workspace::outlook::{self, Depth};
use WorktreeFrom::Head;

/// Returns how many commands it ran.
fn rehearse(agents: &[Agent]) -> usize {
    let shell = TestShell::default();
    rehearsal::rehearse(agents, &shell, &Job::default()).unwrap();
    shell.ran.take().len()
}

fn forecasts(agents: &[Agent]) -> Vec<Option<Forecast>> {
    let mut agents = agents.to_vec();
    outlook::refresh(&mut agents, Depth::Conflicts, &Job::default()).unwrap();
    agents.into_iter().map(|agent| agent.changes.unwrap().forecast).collect()
}

#[test]
fn a_rehearsal_costs_one_check_and_leaves_none_for_the_landing() {
    let project = with_check();
    let agents = ["echo > 1", "echo > 2", RENAME].map(|work| project.finish(Head, work).0);
    project.user("echo > mine");
    let before = project.state();
    assert_eq!(rehearse(&agents), 1);
    project.state().assert_is(&before);
    assert_eq!(forecasts(&agents), vec![Some(Forecast::PassTogether(3)); 3]);

    let (landings, ran) = land(&agents.each_ref());
    assert!(ran.is_empty() && landings.iter().all(|landing| matches!(proof(landing), Proof::Passed { .. })));
    assert_eq!(forecasts(&agents), [None, None, None]);
}

#[test]
fn a_rehearsal_names_the_culprit_and_holds_nothing_back() {
    let project = with_check();
    let agents = [RENAME, "echo > 1", CALL].map(|work| project.finish(Head, work).0);
    rehearse(&agents);
    let pass = Some(Forecast::PassTogether(2));
    assert_eq!(forecasts(&agents), [pass.clone(), pass, Some(Forecast::Fails { with: Some(agents[0].name.clone()) })]);
    assert_eq!(standing(&agents[2]).blocker, None);
    applied(&agents[2]);
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_a_forecast_ends_with_anything_that_its_check_did_not_see() {
    let moves: [fn(&Project, &mut [Agent; 2]); 6] = [
        |project, _| drop(project.user("echo edited > .deps")),
        |project, _| drop(project.user("echo > mine")),
        |project, agents| drop(project.in_worktree(&agents[1], "echo > by-hand")),
        |project, agents| drop(project.run(&agents[1], "echo > more")),
        |_, agents| drop(discard(&agents[1], false).unwrap()),
        |_, agents| agents[1].spec.check = Some("true".into()),
    ];
    for (index, act) in moves.iter().enumerate() {
        let project = with_check();
        project.user("echo .deps > .worktreeinclude");
        let mut agents = ["echo > 1", "echo > 2"].map(|work| project.finish(Head, work).0);
        rehearse(&agents);
        assert!(forecasts(&agents)[0].is_some());
        act(&project, &mut agents);
        assert_eq!(forecasts(&agents), [None, None], "move {index}");
    }
}

#[test]
fn a_pass_on_other_files_than_the_users_gives_no_forecast() {
    let project = with_check();
    let agents = ["echo > 1", "echo > 2"].map(|work| project.finish(Head, work).0);
    project.user("echo half > uses/mine");
    rehearse(&agents);
    assert_eq!(forecasts(&agents), [None, None]);
}
