//! Calls the hook as Claude Code does.

use super::*;

#[derive(Clone)]
pub struct Agent<'a> {
    pub sandbox: &'a Sandbox,
    pub folder: &'a str,
    pub session: &'a str,
    pub subagent: Option<&'a str>,
}

impl<'a> Agent<'a> {
    pub fn new(sandbox: &'a Sandbox, folder: &'a str) -> Self {
        Self { sandbox, folder, session: "s", subagent: None }
    }

    pub fn input(&self, event: &str, mut more: Value) -> Vec<u8> {
        more["hook_event_name"] = event.into();
        more["session_id"] = self.session.into();
        more["cwd"] = self.sandbox.path(self.folder).into();
        more["agent_id"] = self.subagent.into();
        more.to_string().into()
    }

    pub fn tool_input(&self, event: &str, tool: &str, path: &str, content: &str) -> Vec<u8> {
        let path = self.sandbox.home.join(self.folder).join(path);
        self.input(event, json!({"tool_name": tool, "tool_input": {"file_path": path, "content": content}}))
    }

    /// What the model is sent; empty for nothing.
    pub fn hook(&self, input: &[u8]) -> String {
        let output = Output::of(&mut self.sandbox.command(&["hook", "claude-code"]), input);
        assert!(output.ok && !output.out.contains("\"allow\""), "{}{}", output.out, output.err);
        let answer: Value = serde_json::from_str(&output.out).unwrap_or_default();
        let inner = &answer["hookSpecificOutput"];
        let texts = [&inner["permissionDecisionReason"], &inner["additionalContext"], &answer["reason"]];
        texts.into_iter().find_map(Value::as_str).unwrap_or_default().into()
    }

    pub fn event(&self, event: &str) -> String {
        self.hook(&self.input(event, json!({})))
    }

    pub fn start(&self) -> String {
        self.event("SessionStart")
    }

    pub fn turn(&self) {
        assert_eq!(self.event("PostToolBatch"), "");
    }

    pub fn read(&self, path: &str) -> String {
        self.hook(&self.tool_input("PostToolUse", "Read", path, ""))
    }

    /// The refusal.
    pub fn write(&self, path: &str) -> String {
        self.hook(&self.tool_input("PreToolUse", "Write", path, ""))
    }

    pub fn shell(&self, command: &str) -> String {
        self.hook(&self.input("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": command}})))
    }

    /// What the model is sent before a tool runs, and after `work` has stood in for it.
    pub fn tool(&self, tool: &str, arguments: Value, work: impl FnOnce()) -> String {
        let call = json!({"tool_name": tool, "tool_input": arguments});
        let refusal = self.hook(&self.input("PreToolUse", call.clone()));
        if !refusal.is_empty() {
            return refusal;
        }
        work();
        self.hook(&self.input("PostToolUse", call))
    }

    pub fn command(&self, command: &str, work: impl FnOnce()) -> String {
        self.tool("Bash", json!({"command": command}), work)
    }

    /// What the person is shown.
    pub fn notice(&self, input: &[u8]) -> String {
        let output = Output::of(&mut self.sandbox.command(&["hook", "claude-code"]), input);
        serde_json::from_str::<Value>(&output.out).unwrap_or_default()["systemMessage"]
            .as_str()
            .unwrap_or_default()
            .into()
    }

    /// Each refusal until the write passes, with a turn after each.
    pub fn insist(&self, path: &str) -> Vec<String> {
        let refusals = std::iter::repeat_with(|| (self.write(path), self.turn()).0);
        refusals.take(20).take_while(|refusal| !refusal.is_empty()).collect()
    }
}
