//! Random inputs, crashes, restarts and full disks on a virtual clock. The simulation plays the disk, the children
//! and two Pis on one session file, and judges the state only by its effects.

mod children;
mod effects;
mod pis;
mod world;

use world::{Bug, World};

const SEEDS: u8 = 150;
const STEPS: usize = 500;

/// The world at the end, or the first broken invariant.
fn simulate(seed: u8, bug: Option<Bug>) -> anyhow::Result<World> {
    let mut world = World::new(seed, bug);
    for _step in 0..STEPS {
        match world.roll(100) {
            0..2 => world.crash_supervisor()?,
            2..5 => world.disk_is_full = world.roll(4) == 0,
            5..10 => world.pass_time()?,
            10..50 => world.act_as_a_pi()?,
            _ => world.advance_child()?,
        }
    }
    world.disk_is_full = false;
    let pi = world.leave_one_pi()?;
    while !world.children.is_empty() {
        world.advance_child()?;
    }
    // A third round acknowledges what the second recorded, after the first was left to finish.
    for _round in 0..3 {
        world.record(pi)?;
        world.deliver(pi)?;
    }
    world.save_the_unsaved()?;
    world.check_that_nothing_is_lost().map(|()| world)
}

#[test]
fn the_invariants_hold_under_random_inputs_crashes_and_restarts() {
    let run = |seed| simulate(seed, None).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    let worlds: Vec<_> = (0..SEEDS).map(run).collect();
    let runs: usize = worlds.iter().map(|world| world.launched.len()).sum();
    assert!(runs > 2000, "only {runs} runs were exercised");
    for event in ["second owner", "refused watcher", "park", "release", "repeat", "failed save", "caught up"] {
        let count = worlds.iter().filter(|world| world.seen.contains(event)).count();
        assert!(count >= 10, "only {count} seeds had a {event}");
    }
}

#[test]
fn the_simulation_catches_planted_bugs() {
    for (bug, symptom) in [
        (Bug::FreesProcessEarly, "processes"),
        (Bug::AcknowledgesOnClaim, "is lost"),
        (Bug::ForgetsUnread, "lost or doubled"),
        (Bug::ForgetsClaims, "twice"),
        (Bug::IgnoresTheSession, "was told"),
    ] {
        let shows = |seed| simulate(seed, Some(bug)).is_err_and(|error| error.to_string().contains(symptom));
        assert!((0..SEEDS).any(shows), "no seed shows that it {symptom}");
    }
}
