import { afterAll } from "vitest";
import { closeSpares } from "./spare-pi.ts";

afterAll(closeSpares);
