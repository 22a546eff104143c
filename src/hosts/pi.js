// Written by `mcp-guide install pi --hooks`; `mcp-guide uninstall pi` removes it.
// It passes pi's events to `mcp-guide hook`. Whatever goes wrong, the tool runs.
import { spawnSync } from "node:child_process";

const [PROGRAM, ...OPTIONS] = ["mcp-guide"];
const MISSING = "mcp-guide is missing";
/** @type {WeakMap<object, symbol>} */
const OWNERS = (/** @type {any} */ (globalThis)[Symbol.for("mcp-guide")] ??= new WeakMap());

/** @typedef {import("@mariozechner/pi-coding-agent").ExtensionContext} Context */

/** @param {import("@mariozechner/pi-coding-agent").ExtensionAPI} pi */
export default function mcpGuide(pi) {
  // It may be installed both for the project and for the user. One copy answers for a session.
  const self = Symbol();
  let turn = Date.now();
  /** @type {string | undefined} */
  let start;
  /** @type {(event: string, context: Context, more?: object) => string} */
  const ask = (event, context, more) => {
    try {
      if ((OWNERS.get(context.sessionManager) ?? self) !== self) return "";
      const input = JSON.stringify({ sessionID: context.sessionManager.getSessionId(), directory: context.cwd, turn, ...more });
      const options = /** @type {const} */ ({ input, encoding: "utf8", timeout: 10_000, windowsHide: true });
      const { pid, stdout } = spawnSync(PROGRAM, ["hook", "pi", event, ...OPTIONS], options);
      const { text, notice } = !pid && event === "start" ? { text: "", notice: MISSING } : JSON.parse(stdout);
      if (notice && context.hasUI) context.ui.notify(String(notice), "warning");
      else if (notice) console.error(String(notice));
      return typeof text === "string" ? text : "";
    } catch {
      return "";
    }
  };
  /** @type {(content: string) => {customType: string, content: string, display: boolean}} */
  const hidden = (content) => ({ customType: "mcp-guide", content, display: false });
  let isSynthetic = false;
  let wasCompacted = false;
  /** @type {(event: unknown, context: Context) => void} */
  const compacted = (_, context) => {
    ask("compacted", context);
    start = undefined;
    wasCompacted = false;
  };

  pi.on("session_start", (_, context) => {
    OWNERS.set(context.sessionManager, self);
    // A headless run compacts as it exits, when extensions no longer hear of it.
    const last = context.sessionManager.getBranch().findLast(({ type }) => type === "message" || type === "compaction");
    wasCompacted = last?.type === "compaction";
  });
  pi.on("input", ({ source }) => {
    isSynthetic = source === "extension";
  });
  pi.on("before_agent_start", ({ systemPrompt }, context) => {
    if (wasCompacted) compacted(undefined, context);
    start ??= ask("start", context);
    const text = ask("prompt", context, { isSynthetic });
    return { systemPrompt: start ? `${systemPrompt}\n\n${start}` : undefined, message: text ? hidden(text) : undefined };
  });
  pi.on("turn_start", () => {
    turn += 1;
  });
  pi.on("tool_call", ({ toolName: tool, input: args }, context) => {
    const reason = tool !== "read" && ask("before", context, { tool, args });
    return reason ? { block: true, reason } : undefined;
  });
  pi.on("tool_result", ({ toolName: tool, input: args, content, isError: hasFailed }, context) => {
    const output = content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
    const text = ask("after", context, { tool, args, output, hasFailed });
    return text ? { content: [...content, { type: "text", text }] } : undefined;
  });
  pi.on("session_compact", compacted);
  pi.on("session_tree", compacted);
  // pi does not wait for this event, and `turn_end` and `agent_end` come later still. So nothing here may be awaited.
  pi.on("message_end", ({ message }, context) => {
    if (message.role !== "assistant" || !["stop", "length"].includes(message.stopReason)) return;
    if (message.content.some((part) => part.type === "toolCall")) return;
    const text = ask("stop", context);
    if (text) pi.sendMessage(hidden(text), { deliverAs: "followUp", triggerTurn: true });
  });
}
