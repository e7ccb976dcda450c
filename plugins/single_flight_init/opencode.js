// Written by `single-flight init`. Asks `single-flight guard` about each shell command.
import { execFile } from "node:child_process";
import { delimiter, join } from "node:path";
import process from "node:process";

// Resolves to the guard's rewrite of the command, if it has one.
function check(event, tool, input, cwd) {
  if (tool !== "bash" && tool !== "shell") return;
  const PATH = process.env.PATH + delimiter + join(cwd, ".venv", "bin");
  const options = { env: { ...process.env, PATH }, timeout: 10000 };
  return new Promise((pass, refuse) => {
    // Only the guard's own refusal counts: a crash or a missing install must not block the shell.
    const answer = (_error, output, reason) =>
      reason.includes("single-flight: refused") ? refuse(new Error(reason.trim())) : pass(output);
    const words = ["guard", "--agent", "opencode", "--rewrite"];
    const payload = { cwd, hook_event_name: event, tool_name: tool, tool_input: input };
    try {
      const guard = execFile("single-flight", words, options, answer);
      guard.stdin.on("error", () => {}).end(JSON.stringify(payload));
    } catch {
      pass();
    }
  }).then((output) => (output?.startsWith('{"command"') ? JSON.parse(output) : undefined));
}

export default {
  id: "single-flight",
  // OpenCode 1
  server: async (context) => ({
    "tool.execute.before": async (input, output) => {
      const cwd = context?.directory ?? process.cwd();
      const rewrite = await check("tool.execute.before", input.tool, output.args, cwd);
      if (rewrite) output.args.command = rewrite.command;
    },
  }),
  // OpenCode 2
  setup: async (context) => {
    await context.tool?.hook("execute.before", async (event) => {
      const cwd = context.location?.directory ?? process.cwd();
      await check("execute.before", event.tool, event.input, cwd);
    });
  },
};
