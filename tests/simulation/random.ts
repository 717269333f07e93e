import { createHash } from "node:crypto";

/** A seeded source of choices: a linear congruential generator, of which only the high bits count. */
export class Random {
  private state: number;

  constructor(seed: number) {
    // Neighbouring seeds would otherwise begin alike.
    this.state = createHash("sha256").update(String(seed)).digest().readUInt32LE();
  }

  below(limit: number): number {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * limit);
  }

  percent(chance: number): boolean {
    return this.below(100) < chance;
  }

  pick<T>(items: T[]): T | undefined {
    return items[this.below(items.length)];
  }
}
