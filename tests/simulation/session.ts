// A Pi session: a tree of entries, of which one branch is active. Its file appears with the first prompt.
export interface Entry {
  parent: number | null;
  kind: "prompt" | "response" | "results" | "cost" | "summary";
  runs: string[];
}

export class SimulatedSession {
  entries: Entry[] = [];
  leaf: number | null = null;
  hasFile = false;

  append(kind: Entry["kind"], runs: string[] = []) {
    this.leaf = this.entries.push({ parent: this.leaf, kind, runs }) - 1;
    if (kind === "prompt" || kind === "response") this.hasFile = true;
  }

  count(kind: Entry["kind"], run: string) {
    return this.entries.filter((entry) => entry.kind === kind && entry.runs.includes(run)).length;
  }

  isResultOnBranch(run: string) {
    return this.entries.some(({ kind, runs }, at) => kind === "results" && runs.includes(run) && this.isOnBranch(at));
  }

  /** A request with no anchor belongs to every branch. */
  isOnBranch(anchor: number | null) {
    let at = this.leaf;
    while (at !== null && at !== anchor) at = this.entries[at].parent;
    return at === anchor;
  }

  /** What another Pi finds after this one has died. */
  reopen() {
    if (!this.hasFile) this.entries = [];
    this.leaf = this.entries.length > 0 ? this.entries.length - 1 : null;
  }
}
