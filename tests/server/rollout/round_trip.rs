//! Over generated settings with others' hooks and servers, `install` twice equals once, and `uninstall` gives back the
//! first bytes. [HOST-7]

use proptest::prelude::*;
use proptest::sample::select;

use super::*;

/// A host, its file of servers and its file of hooks, some of its events, and whether hooks stand in groups.
type Layout = (&'static str, [&'static str; 2], [&'static str; 3], bool);

const LAYOUTS: [Layout; 4] = [
    ("claude-code", [".mcp.json", ".claude/settings.json"], ["PreToolUse", "Stop", "Notification"], true),
    ("gemini", [".gemini/settings.json"; 2], ["BeforeTool", "AfterAgent", "Notification"], true),
    ("qwen", [".qwen/settings.json"; 2], ["PreToolUse", "Stop", "Notification"], true),
    ("cursor", [".cursor/mcp.json", ".cursor/hooks.json"], ["preToolUse", "stop", "afterFileEdit"], false),
];
/// Some look like ours.
const COMMANDS: [&str; 5] =
    ["notify", "mcp-guide check", "other hook claude-code; exit 0", "mcp-guide verify; exit 0", "echo \"é\""];

/// For each event, its groups; for each group, its matcher and commands.
type OthersHooks = Vec<Vec<(Option<&'static str>, Vec<&'static str>)>>;

fn others_hooks() -> impl Strategy<Value = OthersHooks> {
    let group =
        (prop::option::of(select(&["", "*", "Write|Edit"][..])), prop::collection::vec(select(&COMMANDS[..]), 1..3));
    prop::collection::vec(prop::collection::vec(group, 0..3), 3)
}

fn settings((_, _, events, is_grouped): Layout, hooks: &OthersHooks, servers: usize) -> Value {
    let mut top = json!({"version": 1, "model": "x"});
    (0..servers)
        .for_each(|n| top["mcpServers"][format!("tide{n}")] = json!({"command": "tide", "args": ["mcp-guide"]}));
    for (event, groups) in events.iter().zip(hooks).filter(|(_, groups)| !groups.is_empty()) {
        let entries = groups.iter().flat_map(|(matcher, commands)| {
            let hooks = Vec::from_iter(commands.iter().map(|command| json!({"type": "command", "command": command})));
            match matcher {
                _ if !is_grouped => hooks,
                Some(matcher) => vec![json!({"matcher": matcher, "hooks": hooks})],
                None => vec![json!({"hooks": hooks})],
            }
        });
        top["hooks"][event] = entries.collect();
    }
    top
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn install_twice_equals_once_and_uninstall_gives_back_the_first_bytes(
        layout in select(&LAYOUTS[..]),
        hooks in others_hooks(),
        servers in 0..3_usize,
        indent in prop::option::of(select(&["  ", "    ", "\t"][..])),
        (start, line_end, end) in (select(&["", "\u{feff}", "// Mine\n"][..]), select(&["\n", "\r\n"][..]), select(&["", "\n"][..])),
    ) {
        let value = settings(layout, &hooks, servers);
        let text = indent.map_or(value.to_string(), |indent| format!("{value:#}").replace("  ", indent));
        let text = format!("{start}{text}{end}").replace('\n', line_end);
        let sandbox = Sandbox::shop(&layout.1.map(|file| (file, text.as_str())));
        let after = |command: &str| {
            let output = sandbox.run_in("shop", &[command, layout.0]);
            assert!(output.ok, "{}", output.err);
            layout.1.map(|file| sandbox.read(&format!("shop/{file}")))
        };
        let once = after("install");
        let our_hook = format!("mcp-guide hook {}", layout.0);
        prop_assert!(once[0].contains("\"guide\"") && once[1].contains(&our_hook));
        prop_assert_eq!(after("install"), once);
        prop_assert_eq!(after("uninstall"), [text.clone(), text]);
    }
}
