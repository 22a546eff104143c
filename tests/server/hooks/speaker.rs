//! Calls the hook in any host's dialect, and reads its answer only where that host would.

use std::cell::Cell;

use super::*;

/// A host's words, from its documentation and not from the code under test. What it lacks is empty.
pub struct Words {
    host: &'static str,
    /// Start, prompt, before a tool, after one, the end of a turn, compaction and stop.
    pub events: [&'static str; 7],
    /// Read, write, shell, and a tool of the server `SERVER`.
    pub tools: [&'static str; 4],
    /// Where its model is given context, a refusal and a return.
    texts: [&'static str; 3],
}

const CONTEXT: &str = "/hookSpecificOutput/additionalContext";
const CLAUDES: [&str; 3] = [CONTEXT, "/hookSpecificOutput/permissionDecisionReason", "/reason"];
#[rustfmt::skip]
const WORDS: [Words; 12] = [
    Words { host: "claude-code", events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolBatch", "PreCompact", "Stop"], tools: ["Read", "Write", "Bash", "mcp__SERVER__save"], texts: CLAUDES },
    Words { host: "codex", events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "", "PreCompact", "Stop"], tools: ["Bash", "apply_patch", "Bash", "mcp__SERVER__save"], texts: CLAUDES },
    Words { host: "qwen", events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "UserPromptSubmit", "PostCompact", "Stop"], tools: ["read_file", "write_file", "run_shell_command", "mcp__SERVER__save"], texts: CLAUDES },
    Words { host: "vscode", events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "", "PreCompact", "Stop"], tools: ["read_file", "create_file", "run_in_terminal", "mcp_SERVER_save"], texts: [CONTEXT, CONTEXT, "/hookSpecificOutput/reason"] },
    Words { host: "gemini", events: ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "", "", "AfterAgent"], tools: ["read_file", "write_file", "run_shell_command", "mcp_SERVER_save"], texts: [CONTEXT, "/reason", "/reason"] },
    Words { host: "copilot", events: ["sessionStart", "userPromptSubmitted", "preToolUse", "postToolUse", "", "preCompact", "agentStop"], tools: ["view", "create", "bash", "SERVER-save"], texts: ["/additionalContext", "/permissionDecisionReason", "/reason"] },
    Words { host: "cursor", events: ["sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "", "preCompact", "stop"], tools: ["Read", "Write", "Shell", "MCP:SERVER_save"], texts: ["/additional_context", "/user_message", "/followup_message"] },
    Words { host: "opencode", events: ["start", "prompt", "before", "after", "", "compacted", "pause"], tools: ["read", "write", "bash", "SERVER_save"], texts: ["/text"; 3] },
    Words { host: "pi", events: ["start", "prompt", "before", "after", "", "compacted", "stop"], tools: ["read", "write", "bash", "SERVER_save"], texts: ["/text"; 3] },
    Words { host: "antigravity", events: ["SessionStart", "PreInvocation", "PreToolUse", "PostToolUse", "PreInvocation", "", "Stop"], tools: ["view_file", "write_to_file", "run_command", "call_mcp_tool SERVER"], texts: ["/injectSteps/0/systemMessage/systemMessage", "/reason", "/reason"] },
    Words { host: "kiro", events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "", "", "Stop"], tools: ["read_file", "fs_write", "execute_bash", "mcp_SERVER_save"], texts: ["stdout", "stderr", "/reason"] },
    Words { host: "windsurf", events: ["", "pre_user_prompt", "pre_", "post_", "", "", "post_cascade_response"], tools: ["read_code", "write_code", "run_command", "mcp_tool_use SERVER"], texts: ["stderr"; 3] },
];

#[derive(Clone)]
pub struct Speaker<'a> {
    pub sandbox: &'a Sandbox,
    pub words: &'static Words,
    pub folder: &'a str,
    pub session: &'a str,
    /// Keys for each event, over the usual ones.
    pub more: Value,
    turn: Cell<u64>,
}

impl<'a> Speaker<'a> {
    pub fn new(sandbox: &'a Sandbox, host: &str, session: &'a str) -> Self {
        let words = WORDS.iter().find(|words| words.host == host).unwrap();
        Self { sandbox, words, folder: "shop", session, more: json!({}), turn: Cell::new(0) }
    }

    pub fn with(&self, more: Value) -> Self {
        Self { more, ..self.clone() }
    }

    pub fn in_folder(self, folder: &'a str) -> Self {
        Self { folder, ..self }
    }

    fn input(&self, event: &str, tool: &str, arguments: &Value) -> Value {
        let (folder, session, turn) = (self.sandbox.path(self.folder), self.session, self.turn.get());
        let (name, server) = tool.split_once(' ').unwrap_or((tool, ""));
        match self.words.host {
            "copilot" => {
                json!({"sessionId": session, "cwd": folder, "timestamp": turn, "toolName": tool, "toolArgs": arguments})
            }
            "opencode" | "pi" => {
                json!({"sessionID": session, "directory": folder, "turn": turn, "tool": tool, "args": arguments})
            }
            "cursor" => json!({"hook_event_name": event, "conversation_id": session, "workspace_roots": [folder],
                "status": "completed", "tool_name": tool, "tool_input": arguments}),
            "antigravity" => {
                json!({"conversationId": session, "workspacePaths": [folder], "terminationReason": "model_stop",
                "toolCall": {"name": name, "args": {"TargetFile": arguments["path"], "CodeContent": arguments["content"],
                "CommandLine": arguments["command"], "ServerName": server}}})
            }
            "windsurf" => json!({"agent_action_name": format!("{event}{name}"), "trajectory_id": session, "tool_info":
                {"file_path": arguments["path"], "command_line": arguments["command"], "mcp_server_name": server}}),
            _ => {
                json!({"hook_event_name": event, "session_id": session, "cwd": folder, "tool_name": tool, "tool_input": arguments})
            }
        }
    }

    pub fn fire(&self, event: &str, tool: &str, arguments: &Value, own: Value) -> Output {
        let mut input = self.input(event, tool, arguments);
        [&own, &self.more]
            .iter()
            .flat_map(|keys| keys.as_object().unwrap())
            .for_each(|(key, value)| input[key] = value.clone());
        let mut hook = self.sandbox.command(&["hook", self.words.host, event]);
        Output::of(hook.current_dir(self.sandbox.path(self.folder)), input.to_string().as_bytes())
    }

    /// What the model is sent.
    fn say(&self, moment: usize, tool: &str, arguments: &Value, own: Value) -> String {
        let (event, place) = (self.words.events[moment], self.words.texts[[0, 0, 1, 0, 0, 0, 2][moment]]);
        if event.is_empty() {
            return String::new();
        }
        let output = self.fire(event, tool, arguments, own);
        match place {
            "stdout" => output.out,
            "stderr" => output.err,
            _ => {
                let answer: Value = serde_json::from_str(&output.out).unwrap_or_default();
                answer.pointer(place).and_then(Value::as_str).unwrap_or_default().into()
            }
        }
    }

    pub fn start(&self) -> String {
        self.say(0, "", &Value::Null, json!({}))
    }

    pub fn prompt(&self, text: &str) -> String {
        self.say(1, "", &Value::Null, json!({"prompt": text, "isSynthetic": text.starts_with('<')}))
    }

    pub fn before(&self, tool: &str, arguments: &Value) -> String {
        self.say(2, tool, arguments, json!({}))
    }

    pub fn after(&self, tool: &str, arguments: &Value) -> String {
        self.say(3, tool, arguments, json!({}))
    }

    pub fn end_turn(&self) -> String {
        self.turn.set(self.turn.get() + 1);
        self.say(4, "", &Value::Null, json!({"prompt": "", "invocationNum": 1}))
    }

    pub fn compact(&self) {
        self.say(5, "", &Value::Null, json!({}));
    }

    pub fn stop(&self) -> String {
        self.say(6, "", &Value::Null, json!({}))
    }

    pub fn read(&self, path: &str) -> String {
        self.after(self.words.tools[0], &json!({"path": path, "command": format!("tail {path}")}))
    }

    pub fn write(&self, path: &str) -> String {
        let patch = format!("*** Begin Patch\n*** Add File: {path}\n+new\n*** End Patch");
        self.before(self.words.tools[1], &json!({"path": path, "content": "new", "command": patch}))
    }

    /// All that comes until the write passes.
    pub fn insist(&self, path: &str) -> String {
        std::iter::repeat_with(|| self.write(path) + &self.end_turn()).take(8).take_while(|it| !it.is_empty()).collect()
    }

    pub fn propose(&self, command: &str) -> String {
        self.before(self.words.tools[2], &json!({"command": command}))
    }

    /// A tool whose arguments don't show that it saves this file. Gives what comes with its result.
    pub fn save_by(&self, tool: &str, path: &str) -> String {
        let arguments = json!({"command": "./make"});
        self.before(tool, &arguments);
        self.sandbox.write(&format!("shop/{path}"), self.session);
        self.after(tool, &arguments) + &self.end_turn()
    }
}
