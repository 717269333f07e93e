// One seeded life of a session: random moves of the user, the agents, Pi, the socket and fate, and then an orderly end.
import { type Machine, SimulatedPi, type Surroundings } from "./pi.ts";
import { Random } from "./random.ts";
import { check, Violation } from "./referee.ts";
import { SimulatedSession } from "./session.ts";
import { SimulatedSupervisor } from "./supervisor.ts";

const MOVES = 150;
const MAX_RUNS = 8;
const MAX_STEPS_TO_REST = 2000;

class Scenario {
  readonly world: Surroundings;
  private pi: SimulatedPi;

  /** Each with how often it is chosen. A move that is not possible at the moment does nothing. */
  private readonly moves: Record<string, [weight: number, make: () => void]> = {
    "supervisor serves": [12, () => this.world.supervisor.serve()],
    "Pi reads": [16, () => this.pi.readFrame()],
    "Pi proceeds": [12, () => this.pi.proceed()],
    "time passes": [5, () => this.passTime(this.world.random.below(400))],
    spawn: [4, () => this.spawn()],
    result: [4, () => this.endOneRun()],
    prompt: [3, () => this.pi.prompt()],
    Esc: [3, () => this.pi.pressEscape()],
    compaction: [1, () => this.compact()],
    "branch change": [2, () => this.moveTo(this.world.random.below(this.world.session.entries.length))],
    "deliver here": [1, () => this.wantHeldResult()],
    reload: [1, () => this.pi.phase.kind === "idle" && this.restart("reload")],
    "Pi crashes": [1, () => this.restart("open")],
    "supervisor crashes": [1, () => this.world.supervisor.crash()],
  };

  constructor(machine: Machine, seed: number) {
    const random = new Random(seed);
    const [session, supervisor] = [new SimulatedSession(), new SimulatedSupervisor()];
    this.world = { machine, random, session, supervisor, clock: { now: 0 }, isHeadless: random.percent(20), log: [] };
    this.pi = new SimulatedPi(this.world, "open");
  }

  play() {
    const { random, log, supervisor } = this.world;
    const names = Object.entries(this.moves).flatMap(([name, [weight]]) => Array<string>(weight).fill(name));
    for (let made = 0; made < MOVES; made++) {
      const name = names[random.below(names.length)];
      log.push(name);
      this.moves[name][1]();
    }
    log.push("the end");
    for (const run of supervisor.runs) if (run.status === "working") supervisor.end(run);
    this.comeToRest();
    // A session is saved only once it has a conversation.
    this.pi.prompt();
    this.comeToRest();
    for (const { anchor } of supervisor.runs) {
      if (anchor !== null) this.moveTo(anchor);
      this.comeToRest();
    }
    this.pi.referee.atEnd();
  }

  private comeToRest() {
    const { supervisor, clock } = this.world;
    for (let steps = 0; ; steps++) {
      check("nothing lost", steps < MAX_STEPS_TO_REST, "delivery never comes to rest");
      if (supervisor.requests.length > 0) supervisor.serve();
      else if (supervisor.frames.length > 0) this.pi.readFrame();
      else if (this.pi.canProceed) this.pi.proceed();
      else if (this.pi.timerAt !== undefined) this.passTime(this.pi.timerAt - clock.now);
      else break;
    }
    check("nothing lost", this.pi.phase.kind === "idle", `Pi hangs while ${this.pi.phase.kind}`);
    this.pi.referee.atRest();
  }

  private passTime(ms: number) {
    this.world.clock.now += ms;
    if (this.pi.timerAt === undefined || this.pi.timerAt > this.world.clock.now) return;
    this.pi.timerAt = undefined;
    this.pi.dispatch({ type: "changed" });
  }

  private spawn() {
    const { supervisor, session, random } = this.world;
    if (supervisor.runs.length >= MAX_RUNS) return;
    const reader = random.percent(15) ? "user" : "model";
    const anchor = session.hasFile ? session.leaf : null;
    supervisor.start({ anchor, reader, deservesTurn: reader === "model" && random.percent(80) });
    supervisor.frames.push({ roster: supervisor.roster() });
  }

  private endOneRun() {
    const { supervisor, random } = this.world;
    const run = random.pick(supervisor.runs.filter(({ status }) => status === "working"));
    if (run) supervisor.end(run);
  }

  private compact() {
    if (this.pi.phase.kind === "idle") this.pi.phase = { kind: "compacting" };
  }

  private moveTo(entry: number) {
    if (this.pi.phase.kind !== "idle" || !this.world.session.hasFile) return;
    this.world.session.leaf = entry;
    this.pi.dispatch({ type: "changed" });
  }

  private wantHeldResult() {
    const run = this.world.random.pick(this.pi.missing().filter((run) => !this.pi.referee.belongsHere(run)));
    if (run) this.pi.wantHere(run);
  }

  private restart(how: "open" | "reload") {
    this.world.supervisor.disconnect();
    if (how === "open") this.world.session.reopen();
    this.pi = new SimulatedPi(this.world, how);
  }
}

export interface Outcome {
  violation?: Violation;
  /** Each move, and after it each event with Pi's phase and the machine's actions. */
  log: unknown[];
}

export function simulate(machine: Machine, seed: number): Outcome {
  const scenario = new Scenario(machine, seed);
  try {
    scenario.play();
    return { log: scenario.world.log };
  } catch (error) {
    if (!(error instanceof Violation)) throw error;
    return { violation: error, log: scenario.world.log };
  }
}
