// What the Control Tower's list and its diffs work with.
import type { Session } from "../host/session.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { AgentView } from "../protocol.ts";
import type { AgentList } from "./agent-list.ts";
import type { Footer } from "./footer.ts";
import type { Frame } from "./frame.ts";
import type { Landings } from "./landings.ts";
import type { Listing } from "./tower/listing.ts";
import type { Others } from "./tower/others.ts";

/** These last as long as the session. */
export interface Needs {
  session: Session;
  supervisor: Supervisor;
  agents: AgentList;
  landings: Landings;
  /** False if the agent has no dialog that this Pi can answer. */
  openDialog(agent: AgentView): boolean;
}

export interface Desk extends Needs {
  frame: Frame;
  footer: Footer;
  listing: Listing;
  others: Others;
}

/** What a key acts on, in the list or in a diff. */
export interface Selection {
  readonly desk: Desk;
  /** One agent, the marked ones, or a batch's items. */
  readonly targets: AgentView[];
  /** The user is through with these agents. */
  moveOn(from: AgentView[]): void;
}
