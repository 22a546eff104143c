//! Seeded sessions through the real binary, in each host's dialect, judged by a plain reference: a list
//! of the lines that each model was sent. `SEEDS=100` runs more. [HOOK-1] [HOOK-3] [HOOK-4] [HOOK-9]
//! A guardrail forbids one word, and the reference knows who put it in each file. [GUARD-4] [GUARD-5]

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::process::Stdio;

use super::*;

const FOLDERS: [&str; 3] = ["api", "web", "api/inner"];

/// A host's words, from its documentation and not from the code under test.
struct Dialect {
    host: &'static str,
    /// Start, before a tool, after a tool, compaction and stop. Gemini has no event for a compaction.
    events: [&'static str; 5],
    /// Read, write and shell.
    tools: [&'static str; 3],
    /// What the host passes on whole: of context, of a refusal, and of a return.
    limits: [usize; 3],
    has_subagents: bool,
}

const CLAUDES: [&str; 5] = ["SessionStart", "PreToolUse", "PostToolUse", "PreCompact", "Stop"];
#[rustfmt::skip]
const DIALECTS: [Dialect; 9] = [
    Dialect { host: "claude-code", events: CLAUDES, tools: ["Read", "Write", "Bash"], limits: [10_000, 50_000, 25_000], has_subagents: true },
    Dialect { host: "codex", events: CLAUDES, tools: ["Bash", "apply_patch", "Bash"], limits: [10_000, 40_000, 10_000], has_subagents: true },
    Dialect { host: "vscode", events: CLAUDES, tools: ["read_file", "create_file", "run_in_terminal"], limits: [8_192; 3], has_subagents: false },
    Dialect { host: "gemini", events: ["SessionStart", "BeforeTool", "AfterTool", "", "AfterAgent"], tools: ["read_file", "write_file", "run_shell_command"], limits: [30_000, 200_000, 70_000], has_subagents: false },
    Dialect { host: "copilot", events: ["sessionStart", "preToolUse", "postToolUse", "preCompact", "agentStop"], tools: ["view", "create", "bash"], limits: [10_000, 200_000, 70_000], has_subagents: false },
    Dialect { host: "cursor", events: ["sessionStart", "preToolUse", "postToolUse", "preCompact", "stop"], tools: ["Read", "Write", "Shell"], limits: [10_000, 40_000, 10_000], has_subagents: false },
    Dialect { host: "opencode", events: ["start", "before", "after", "compacted", "stop"], tools: ["read", "write", "bash"], limits: [200_000; 3], has_subagents: false },
    Dialect { host: "pi", events: ["start", "before", "after", "compacted", "stop"], tools: ["read", "write", "bash"], limits: [200_000; 3], has_subagents: false },
    Dialect { host: "qwen", events: ["SessionStart", "PreToolUse", "PostToolUse", "PostCompact", "Stop"], tools: ["read_file", "write_file", "run_shell_command"], limits: [70_000; 3], has_subagents: false },
];

#[derive(Clone, Default)]
struct Model {
    sent: BTreeSet<String>,
    /// What had been sent when this turn began.
    read: BTreeSet<String>,
}

struct World<'a> {
    sandbox: Sandbox,
    dialect: &'a Dialect,
    dice: u64,
    /// Each rule's folder, and its lines.
    rules: BTreeMap<String, (&'static str, Vec<String>)>,
    models: [Model; 2],
    agent: usize,
    turn: u64,
    /// For each file that was written and each of its rules: whether the model had read all of that.
    truth: BTreeMap<(String, String), bool>,
    /// The last message to a model.
    message: String,
}

impl World<'_> {
    fn throw(&mut self, sides: usize) -> usize {
        self.dice = mcp_guide::root::sha256_u64(&self.dice.to_le_bytes());
        (self.dice % sides as u64) as usize
    }

    /// In a format that no host loads by itself, with lines that no other rule has.
    fn save_rule(&mut self, number: usize) {
        let (folder, count) = (FOLDERS[number % FOLDERS.len()], [1, 3, 40, 180][self.throw(4)]);
        let lines =
            Vec::from_iter((0..count).map(|line| format!("Line {line} of {:x}: mind the gap, très bien.", self.dice)));
        let path = format!(".windsurf/rules/r{number}.md");
        self.sandbox.write(
            &format!("shop/{path}"),
            format!("---\ntrigger: glob\nglobs: {folder}/**\n---\n{}", lines.join("\n")),
        );
        self.rules.insert(path, (folder, lines));
    }

    fn rules_of<'r>(&'r self, path: &'r str) -> impl Iterator<Item = (&'r String, &'r Vec<String>)> {
        self.rules
            .iter()
            .filter(move |(_, (folder, _))| path.starts_with(&format!("{folder}/")))
            .map(|(rule, (_, lines))| (rule, lines))
    }

    fn input(&self, event: &str, tool: &str, arguments: &Value) -> Value {
        let (folder, turn) = (self.sandbox.path("shop"), self.turn);
        match self.dialect.host {
            "copilot" => {
                json!({"sessionId": "s", "cwd": folder, "timestamp": turn, "toolName": tool, "toolArgs": arguments})
            }
            "opencode" | "pi" => {
                json!({"sessionID": "s", "directory": folder, "turn": turn, "tool": tool, "args": arguments})
            }
            "cursor" => {
                json!({"hook_event_name": event, "conversation_id": "s", "workspace_roots": [folder], "status": "completed", "tool_name": tool, "tool_input": arguments})
            }
            _ => {
                json!({"hook_event_name": event, "session_id": "s", "cwd": folder, "agent_id": (self.agent == 1).then_some("a"), "tool_name": tool, "tool_input": arguments})
            }
        }
    }

    /// Runs a hook, holds its message to the host's limit and to "once", and tells whether it had one.
    fn hook(&mut self, moment: usize, tool: &str, arguments: &Value) -> bool {
        let event = self.dialect.events[moment];
        self.take(moment, event, &self.input(event, tool, arguments))
    }

    fn take(&mut self, moment: usize, event: &str, input: &Value) -> bool {
        let printed = answer(&self.sandbox, &[self.dialect.host, event], input);
        let answer: Value = serde_json::from_str(&printed).unwrap_or_default();
        let keys = [
            "additionalContext",
            "permissionDecisionReason",
            "reason",
            "user_message",
            "additional_context",
            "followup_message",
            "text",
        ];
        let text = keys
            .iter()
            .find_map(|key| answer["hookSpecificOutput"][key].as_str().or(answer[key].as_str()))
            .unwrap_or_default();
        assert!(text.len() <= self.dialect.limits[[0, 1, 0, 0, 2][moment]], "{} bytes at {event}", text.len());
        for line in text.lines().filter(|line| line.starts_with("Line")) {
            assert!(self.models[self.agent].sent.insert(line.into()), "twice: {line}");
        }
        self.message = text.into();
        !text.is_empty()
    }

    fn next_turn(&mut self) {
        self.turn += 1;
        self.models[self.agent].read = self.models[self.agent].sent.clone();
        if self.dialect.host == "claude-code" {
            answer(&self.sandbox, &["claude-code"], &self.input("PostToolBatch", "", &Value::Null));
        } else if self.dialect.host == "qwen" {
            let mut input = self.input("UserPromptSubmit", "", &Value::Null);
            input["prompt"] = "".into();
            self.take(0, "UserPromptSubmit", &input);
        }
    }

    fn write_to_disk(&mut self, path: &str) {
        self.sandbox.write(&format!("shop/{path}"), "new");
        let has_read = |lines: &[String]| lines.iter().all(|line| self.models[self.agent].read.contains(line));
        let truth =
            Vec::from_iter(self.rules_of(path).map(|(rule, lines)| ((path.into(), rule.clone()), has_read(lines))));
        self.truth.extend(truth);
    }

    fn edit(&mut self, path: &str) {
        let (tool, patch) =
            (self.dialect.tools[1], format!("*** Begin Patch\n*** Add File: {path}\n+new\n*** End Patch"));
        // From a folder of its own, as a tool may.
        let arguments = if tool == "apply_patch" {
            json!({"command": patch})
        } else {
            json!({"cwd": "web", "path": format!("../{path}")})
        };
        for refusals in 0.. {
            assert!(refusals <= 6, "{path} is refused for ever");
            if !self.hook(1, tool, &arguments) {
                let has_read = self
                    .rules_of(path)
                    .flat_map(|(_, lines)| lines)
                    .all(|line| self.models[self.agent].read.contains(line));
                assert!(has_read || refusals == 6, "{path} passed without its rules");
                break;
            }
            // A second write in the same turn must wait too, where the host shows its turns.
            if ["claude-code", "copilot", "opencode", "pi", "qwen"].contains(&self.dialect.host) && refusals == 0 {
                assert!(self.hook(
                    1,
                    tool,
                    &if tool == "apply_patch" { arguments.clone() } else { json!({"path": format!("{path}.2")}) }
                ));
            }
            self.next_turn();
        }
        // The person may deny it.
        if self.throw(4) > 0 {
            self.write_to_disk(path);
            self.hook(2, tool, &arguments);
        }
    }

    fn script(&mut self, path: &str) {
        let (tool, arguments) = (self.dialect.tools[2], json!({"command": format!("./make {path}")}));
        assert!(!self.hook(1, tool, &arguments));
        self.write_to_disk(path);
        // The hook after it may be killed before it has read its event.
        if self.throw(3) > 0 {
            self.hook(2, tool, &arguments);
        } else {
            let mut hook = self.sandbox.command(&["hook", self.dialect.host]).stdin(Stdio::piped()).spawn().unwrap();
            hook.stdin.as_mut().unwrap().write_all(b"{\"half").unwrap();
            hook.kill().and_then(|()| hook.wait()).unwrap();
        }
        self.next_turn();
        assert!((0..4).any(|_| !self.hook(4, "", &Value::Null)), "the run never ends");
        let mut firsts = self.rules_of(path).map(|(_, lines)| lines).filter(|lines| lines.len() <= 3).flatten();
        assert!(
            firsts.all(|line| self.models[self.agent].sent.contains(line))
                || self.rules_of(path).any(|it| it.1.len() > 3)
        );
    }

    /// In a folder that has no rule. The person's breach is in the file from the start.
    fn breach(&mut self, number: usize) {
        let (path, [_, write, shell]) = (format!("lib/f{number}"), self.dialect.tools);
        let save = |world: &Self, text: &str| drop(world.sandbox.write(&format!("shop/{path}"), text));
        let names = |world: &Self, line: usize| world.message.contains(&format!("{path}:{line} "));
        save(self, "old forbidden\n");
        let arguments = |added: &str| match write {
            "apply_patch" => {
                json!({"command": format!("*** Begin Patch\n*** Update File: {path}\n old forbidden\n+{added}\n*** End Patch")})
            }
            _ => {
                json!({"path": path, "old_string": "old forbidden\n", "new_string": format!("old forbidden\n{added}\n")})
            }
        };
        for _ in 0..=self.throw(3) {
            assert!(
                self.hook(1, write, &arguments("new forbidden")) && names(self, 2) && !names(self, 1),
                "{}",
                self.message
            );
        }
        // A host may match an edit loosely, and a script shows nothing.
        let (tool, arguments) =
            if self.throw(2) == 0 { (write, arguments("fine")) } else { (shell, json!({"command": "./make"})) };
        assert!(!self.hook(1, tool, &arguments), "{}", self.message);
        save(self, "old forbidden\nnew forbidden\n");
        assert!(self.hook(2, tool, &arguments) && names(self, 2) && !names(self, 1), "{}", self.message);
        if self.throw(2) == 0 {
            save(self, "old forbidden\n");
        }
        let is_open = self.sandbox.read(&format!("shop/{path}")).contains("new");
        let returns =
            (0..7).map_while(|_| self.hook(4, "", &Value::Null).then(|| names(self, 2))).filter(|it| *it).count();
        assert_eq!(returns, if is_open { 3 } else { 0 });
    }

    fn step(&mut self, number: usize) {
        let path = format!("{}/f{number}", FOLDERS[self.throw(FOLDERS.len())]);
        self.agent = usize::from(self.dialect.has_subagents && self.throw(3) == 0);
        self.next_turn();
        match self.throw(10) {
            8.. => self.breach(number),
            0..3 => self.edit(&path),
            3 => self.script(&path),
            4 => {
                // The person saves it, and the model reads it.
                self.sandbox.write(&format!("shop/{path}"), "old");
                self.hook(2, self.dialect.tools[0], &json!({"path": path, "command": format!("tail {path}")}));
            }
            5 if !self.dialect.events[3].is_empty() => {
                self.hook(3, "", &Value::Null);
                self.models[self.agent] = Model::default();
            }
            _ => {
                let number = self.throw(5);
                self.save_rule(number);
            }
        }
    }
}

macro_rules! in_each_dialect {
    ($($host:ident),*) => {$(
        #[test]
        fn $host() {
            each_model_has_each_rule_once_and_in_time_and_each_receipt_is_true(&stringify!($host).replace('_', "-"));
        }
    )*};
}

in_each_dialect!(claude_code, codex, vscode, gemini, copilot, cursor, opencode, pi, qwen);

fn each_model_has_each_rule_once_and_in_time_and_each_receipt_is_true(host: &str) {
    let (seeds, mut outcomes) = (std::env::var("SEEDS").map_or(2, |seeds| seeds.parse().unwrap()), BTreeSet::new());
    let (number, dialect) = DIALECTS.iter().enumerate().find(|(_, dialect)| dialect.host == host).unwrap();
    for seed in 0..seeds + 10 {
        // More seeds, until there has been a write with its rules and one without.
        if seed >= seeds && outcomes.len() == 2 {
            break;
        }
        println!("{}, seed {seed}", dialect.host);
        let (sandbox, (rules, models, truth)) = (Sandbox::new(), Default::default());
        sandbox.checkout("shop");
        sandbox.folder("shop/web");
        let mut world = World {
            sandbox,
            dialect,
            dice: seed * 10 + number as u64,
            rules,
            models,
            agent: 0,
            turn: 0,
            truth,
            message: String::new(),
        };
        world.sandbox.write("shop/.mcp-guide/guardrails/word.yaml", "message: Leave it out.\ntext: forbidden");
        (0..4).for_each(|number| world.save_rule(number));
        world.hook(0, "", &Value::Null);
        (0..20).for_each(|number| world.step(number));
        let said = |line: &Value| {
            let [path, rule] = ["path", "rule"].map(|key| line[key].as_str().unwrap_or_default().to_owned());
            ((path, rule), line["how"] != "unbriefed")
        };
        let all = receipts(&world.sandbox, &[]);
        assert_eq!(
            BTreeMap::from_iter(
                all.iter().filter(|line| line["event"] == "write" && line["rule"].is_string()).map(said)
            ),
            world.truth
        );
        outcomes.extend(world.truth.into_values());
    }
    assert_eq!(outcomes, BTreeSet::from([false, true]));
}
