//! Random inputs, crashes, restarts and full disks on a virtual clock. The simulation plays the disk, the children,
//! two Pis on one session file, and shells, and judges the state only by its effects.

mod children;
mod effects;
mod feeder;
mod pis;
mod shells;
mod world;

use crate::state::Input;
use world::{Bug, Job, World};

const SEEDS: u8 = 150;
const STEPS: usize = 600;

/// A new input does not compile until it is listed here, and then has to be sent.
macro_rules! inputs {
    ($($name:ident)*) => {
        const INPUTS: &[&str] = &[$(stringify!($name)),*];

        fn kind_of(input: &Input) -> &'static str {
            match input { $(Input::$name { .. } => stringify!($name)),* }
        }
    };
}

inputs!(Attach Park Quit Disconnect Terminate Retire Prestart Abandon Accept Stop Wait Cancel Read Claim Release
    Acknowledge Answer Child BeginLanding LandingProgress Landed Refreshed Reconnect Remove RemovalEnded AwaitPane TakeOver ClosedByUser
    HandedBack Join OpenGroup Offer EndGroup Withhold HandOut Tick);

/// The world at the end, or the first broken invariant.
fn simulate(seed: u8, bug: Option<Bug>) -> anyhow::Result<World> {
    let mut world = World::new(seed, bug);
    for _step in 0..STEPS {
        match world.roll(130) {
            0..2 => world.crash_supervisor()?,
            2..5 => world.disk_is_full = world.roll(4) == 0,
            5..10 => world.pass_time()?,
            10..50 => world.act_as_a_pi()?,
            50..58 => world.act_as_a_shell()?,
            58..65 => world.advance_job()?,
            65..75 => world.act_as_a_feeder()?,
            75..77 => world.act_as_repairs()?,
            _ => world.advance_child()?,
        }
        world.serve_line()?;
        if world.has_exited || world.is_shutting_down && !world.parent.is_busy() {
            world.crash_supervisor()?;
        }
    }
    world.disk_is_full = false;
    if world.is_shutting_down {
        world.crash_supervisor()?;
    }
    let pi = world.leave_one_pi()?;
    while !world.children.is_empty() || world.jobs.values().any(|job| *job != Job::Prestart) {
        world.advance_child()?;
        world.advance_job()?;
    }
    world.hand_out()?;
    world.now += 60_000;
    world.pass_time()?;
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
    for event in [
        "second owner",
        "refused watcher",
        "park",
        "release",
        "repeat",
        "failed save",
        "caught up",
        "follower",
        "adopted prestart",
    ] {
        let count = worlds.iter().filter(|world| world.seen.contains(event)).count();
        assert!(count >= 10, "only {count} seeds had a {event}");
    }
    for input in INPUTS {
        assert!(worlds.iter().filter(|world| world.sent.contains(input)).count() >= 10, "{input} is hardly sent");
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
        (Bug::Forgets(Job::Prestart), "during its Prestart"),
        (Bug::Forgets(Job::Landing), "during its Landing"),
        (Bug::Forgets(Job::Open), "during its Open"),
        (Bug::Forgets(Job::HandBack), "during its HandBack"),
        (Bug::Forgets(Job::Removal), "is neither removed nor back"),
        (Bug::ForgetsGroups, "waits for ever"),
        (Bug::ForgetsShutdown, "during the shutdown"),
    ] {
        let shows = |seed| simulate(seed, Some(bug)).is_err_and(|error| error.to_string().contains(symptom));
        assert!((0..SEEDS).any(shows), "no seed shows that it {symptom}");
    }
}
