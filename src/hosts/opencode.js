// Written by `mcp-guide install opencode --hooks`; `mcp-guide uninstall opencode` removes it.
// It passes OpenCode's events to `mcp-guide hook`. Whatever goes wrong, the tool runs.
import { spawnSync } from "node:child_process";

const [PROGRAM, ...OPTIONS] = ["mcp-guide"];
const MISSING = "mcp-guide is missing";
const TOOLS = new Set(["read", "edit", "write", "multiedit", "apply_patch", "patch", "bash"]);
/** Another server's tool has an underscore in its name. @type {(tool: string) => boolean} */
const mayTouchFiles = (tool) => TOOLS.has(tool) || tool.includes("_");
/** @type {Map<string, symbol>} */
const OWNERS = (/** @type {any} */ (globalThis)[Symbol.for("mcp-guide")] ??= new Map());

/**
 * `rootID` is the session that a subagent works for. `toolTurn` is the last turn that called a tool.
 * `pending` is a send-back that stands only if its turn calls none.
 * @typedef {{turn: number, start?: string, isCompacting?: boolean, rootID?: string, toolTurn?: number,
 *   pending?: {turn: number, id?: string}}} Session
 */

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
  /** The send-backs that were withdrawn, which the model is not shown. @type {Set<string | undefined>} */
  const withdrawn = new Set();
  /** @type {(event: string, sessionID: string, more?: object) => {text?: string, isTentative?: boolean}} */
  const ask = (event, sessionID, more) => {
    try {
      if (OWNERS.get(directory) !== self) return {};
      const { turn, rootID } = session(sessionID);
      const input = JSON.stringify({ sessionID, rootID, directory, turn, ...more });
      const options = /** @type {const} */ ({ input, encoding: "utf8", timeout: 10_000, windowsHide: true });
      const { pid, stdout } = spawnSync(PROGRAM, ["hook", "opencode", event, ...OPTIONS], options);
      const { notice, ...answer } = !pid && event === "start" && !rootID ? { notice: MISSING } : JSON.parse(stdout);
      if (notice) client.tui.showToast({ body: { message: String(notice), variant: "warning" } }).catch(() => {});
      return answer;
    } catch {
      return {};
    }
  };
  /** @type {(sessionID: string) => void} */
  const withdrawIfWrong = (sessionID) => {
    const state = session(sessionID);
    if (!state.pending || state.pending.turn !== state.toolTurn) return;
    withdrawn.add(state.pending.id);
    state.pending = undefined;
    ask("went-on", sessionID);
  };
  return {
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      if (!sessionID) return;
      const state = session(sessionID);
      state.turn += 1;
      state.start ??= ask("start", sessionID).text ?? "";
      if (state.start) output.system.push(state.start);
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      ask("prompt", sessionID, { isSynthetic: parts.every((part) => part.type === "text" && part.synthetic) });
    },
    "experimental.chat.messages.transform": async (_, { messages }) => {
      messages.splice(0, messages.length, ...messages.filter(({ info }) => !withdrawn.has(info.id)));
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      const state = session(sessionID);
      state.toolTurn = state.turn;
      withdrawIfWrong(sessionID);
      const reason = mayTouchFiles(tool) && tool !== "read" && ask("before", sessionID, { tool, args }).text;
      if (reason) throw new Error(reason);
    },
    "tool.execute.after": async ({ tool, sessionID, args }, output) => {
      const hasFailed = tool === "bash" && output.metadata?.exit !== 0;
      const text = mayTouchFiles(tool) && ask("after", sessionID, { tool, args, output: output.output, hasFailed }).text;
      // Another server's result has `content` in place of `output`.
      const { content } = /** @type {{content?: object[]}} */ (output);
      if (text && Array.isArray(content)) content.push({ type: "text", text });
      else if (text) output.output += `\n\n${text}`;
    },
    "experimental.session.compacting": async ({ sessionID }) => {
      session(sessionID).isCompacting = true;
    },
    // No event comes in time at a run's end, so a text is taken for one until its turn calls a tool.
    "experimental.text.complete": async ({ sessionID }) => {
      const state = session(sessionID);
      if (state.isCompacting || state.toolTurn === state.turn || state.pending?.turn === state.turn) return;
      const { text, isTentative } = ask("pause", sessionID);
      if (!text) return;
      const body = { noReply: true, parts: [/** @type {const} */ ({ type: "text", text, synthetic: true })] };
      const sent = await client.session.prompt({ path: { id: sessionID }, body }).catch(() => undefined);
      if (isTentative) state.pending = { turn: state.turn, id: sent?.data?.info.id };
      withdrawIfWrong(sessionID);
    },
    event: async ({ event }) => {
      if (event.type === "session.created" && event.properties.info.parentID) {
        const { id, parentID } = event.properties.info;
        session(id).rootID = session(parentID).rootID ?? parentID;
      }
      if (event.type === "session.idle") ask("idle", event.properties.sessionID);
      if (event.type === "session.deleted") sessions.delete(event.properties.info.id);
      if (event.type !== "session.compacted") return;
      const id = event.properties.sessionID;
      ask("compacted", id);
      Object.assign(session(id), { isCompacting: false, start: undefined });
    },
  };
};
