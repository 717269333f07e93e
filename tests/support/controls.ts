// Pi's /reload and /tree exist only in the terminal. These call the same API over RPC.
export default function (pi) {
  pi.registerCommand("test-reload", { handler: (_args, ctx) => ctx.reload() });
  pi.registerCommand("test-tree", { handler: (id, ctx) => ctx.navigateTree(id) });
  pi.registerCommand("test-tools", { handler: (names) => pi.setActiveTools(names.split(",")) });
  pi.registerCommand("test-env", {
    handler(entries) {
      for (const [name, value] of JSON.parse(entries))
        if (value === null) delete process.env[name];
        else process.env[name] = value;
    },
  });
}
