// An MCP server on stdio, with one tool. It notes each start in the file that its argument names.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

appendFileSync(process.argv[2], `${process.env.OFFSHOOT_AGENT ?? "parent"}\n`);
const results = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "s", version: "1" },
  }),
  "tools/list": () => ({
    tools: [
      {
        name: "shout",
        description: "Shouts",
        inputSchema: { type: "object", properties: { text: { type: "string" } } },
      },
    ],
  }),
  "tools/call": (params) => ({ content: [{ type: "text", text: params.arguments.text.toUpperCase() }] }),
};
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method]?.(params) ?? {} }));
}
