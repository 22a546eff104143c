// Written by `mcp-guide install opencode --hooks`; `mcp-guide uninstall opencode` removes it.
// It passes OpenCode's events to `mcp-guide hook`. Whatever goes wrong, the tool runs.
import { spawnSync } from "node:child_process";

const [PROGRAM, ...OPTIONS] = ["mcp-guide"];
const TOOLS = new Set(["read", "edit", "write", "multiedit", "apply_patch", "patch", "bash"]);
/** Another server's tool has an underscore in its name. @type {(tool: string) => boolean} */
const mayTouchFiles = (tool) => TOOLS.has(tool) || tool.includes("_");
/** @type {Map<string, symbol>} */
const OWNERS = (/** @type {any} */ (globalThis)[Symbol.for("mcp-guide")] ??= new Map());

/** @typedef {{turn: number, start?: string, isCompacting?: boolean}} Session */

/** @type {import("@opencode-ai/plugin").Plugin} */
export const McpGuide = async ({ client, directory }) => {
  // It may be installed both for the project and for the user. The copy that loads last answers.
  const self = Symbol();
  OWNERS.set(directory, self);
  /** @type {Map<string, Session>} */
  const sessions = new Map();
  /** @type {(id: string) => Session} */
  const session = (id) => {
    const state = sessions.get(id) ?? { turn: Date.now() };
    sessions.set(id, state);
    return state;
  };
  /** @type {(event: string, sessionID: string, more?: object) => string} */
  const ask = (event, sessionID, more) => {
    try {
      if (OWNERS.get(directory) !== self) return "";
      const input = JSON.stringify({ sessionID, directory, turn: session(sessionID).turn, ...more });
      const options = /** @type {const} */ ({ input, encoding: "utf8", timeout: 10_000, windowsHide: true });
      const { text, notice } = JSON.parse(spawnSync(PROGRAM, ["hook", "opencode", event, ...OPTIONS], options).stdout);
      if (notice) client.tui.showToast({ body: { message: String(notice), variant: "warning" } }).catch(() => {});
      return String(text ?? "");
    } catch {
      return "";
    }
  };
  return {
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      if (!sessionID) return;
      const state = session(sessionID);
      state.turn += 1;
      state.start ??= ask("start", sessionID);
      if (state.start) output.system.push(state.start);
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      const reason = mayTouchFiles(tool) && tool !== "read" && ask("before", sessionID, { tool, args });
      if (reason) throw new Error(reason);
    },
    "tool.execute.after": async ({ tool, sessionID, args }, output) => {
      const text = mayTouchFiles(tool) && ask("after", sessionID, { tool, args, output: output.output });
      // Another server's result has `content` in place of `output`.
      const { content } = /** @type {{content?: object[]}} */ (output);
      if (text && Array.isArray(content)) content.push({ type: "text", text });
      else if (text) output.output += `\n\n${text}`;
    },
    "experimental.session.compacting": async ({ sessionID }) => {
      session(sessionID).isCompacting = true;
    },
    // No event comes in time at a run's end, so each of the model's texts is taken for one.
    "experimental.text.complete": async ({ sessionID }) => {
      const text = !session(sessionID).isCompacting && ask("stop", sessionID);
      if (!text) return;
      const body = { noReply: true, parts: [/** @type {const} */ ({ type: "text", text, synthetic: true })] };
      await client.session.prompt({ path: { id: sessionID }, body }).catch(() => {});
    },
    event: async ({ event }) => {
      if (event.type === "session.deleted") sessions.delete(event.properties.info.id);
      if (event.type !== "session.compacted") return;
      const id = event.properties.sessionID;
      ask("compacted", id);
      Object.assign(session(id), { isCompacting: false, start: undefined });
    },
  };
};
