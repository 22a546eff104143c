//! What must hold of each parser for any text. The fuzz targets and proptest share these.

use mcp_guide::for_checks::ProjectEntry;
use mcp_guide::for_checks::expression;
use mcp_guide::for_checks::guardrails::{
    CommandPattern, FileChange, FileText, GuardrailFile, Judge, Placement, invocations,
};
use mcp_guide::for_checks::rules::{Matcher, globs_of, read_front};
use mcp_guide::for_checks::template::{self, Host, Inputs, MAX_OUTPUT_BYTES, Template};
use mcp_guide::for_checks::uri::{self, Resource};
use mcp_guide::for_checks::{Document, Origin, split};
use mcp_guide::for_checks::{MAX_FILES, ShellDialect, files_in_hook_input, patched_files, touched};
use mcp_guide::root::Identity;
use serde_json::{Value, json};

/// Any text survives as a command's argument and as an option, and the id is never an option.
pub fn uri(text: &str) {
    if let Ok(parsed) = uri::parse(&format!("guide://{text}")) {
        assert!(!parsed.options.contains_key("session_id"));
        assert!(
            !matches!(parsed.resource, Resource::Content { expression, .. } if expression.is_empty() || expression.contains('/'))
        );
    }
    if !text.is_empty() && text.len() < 2000 {
        let parsed = uri::parse(&format!("guide://_run/{0}?k=x{0}&session_id={0}", uri::encode(text))).unwrap();
        assert_eq!(parsed.resource, Resource::Command { segments: vec!["run".into(), text.into()] });
        assert_eq!(
            (parsed.session_id.as_deref(), Value::from(parsed.options)),
            (Some(text), json!({"k": format!("x{text}")}))
        );
    }
}

/// Printing and parsing again changes nothing, and no pattern that resolves can climb.
pub fn expression(text: &str) {
    let terms = expression::parse(text);
    let printed =
        Vec::from_iter(terms.iter().map(|term| format!("{}/{}", term.name, term.patterns.join("+")))).join(",");
    assert_eq!(expression::parse(&printed), terms);
    let entry = json!({"categories": {"a": {"patterns": ["*"]}}, "collections": {"all": {"categories": ["a", "all"]}}});
    let project =
        ProjectEntry::read(Identity { name: "p".into(), hash: String::new() }, &entry, &Default::default()).unwrap();
    for search in expression::resolve(&project, text).unwrap_or_default() {
        assert!(
            search
                .patterns
                .iter()
                .all(|pattern| !pattern.starts_with('/') && pattern.split('/').all(|part| part != ".."))
        );
    }
}

/// The body is the end of the text, CRLF changes nothing, and globs that are accepted can be matched.
pub fn front_matter(text: &str) {
    let text = text.replace('\r', "");
    if let Some(parts) = split(&text) {
        assert!(text.starts_with(&format!("{}{}", parts.head, parts.front)) && text.ends_with(parts.body));
    }
    let [plain, crlf] = [&text, &text.replace('\n', "\r\n")].map(|text| Document::parse(text, Origin::Builtin));
    assert!(text.ends_with(&plain.body));
    assert_eq!((&plain.front, &plain.body), (&crlf.front, &crlf.body));
    if let Ok(rule) = read_front(&text) {
        assert!(text.ends_with(rule.body));
        if let Some(Ok(globs)) = rule.keys.get("globs").map(|value| globs_of(value, "pkg")) {
            assert!(globs.iter().all(|glob| glob.trim_start_matches('!').starts_with("pkg/")));
            assert!(
                Matcher::new([(0, &globs)].into_iter()).is_ok_and(|matcher| matcher.matches("other/a.rs").is_empty())
            );
        }
    }
}

struct Variables(Value);

impl Host for Variables {
    fn variable(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    fn recommend(&self, _: &str, _: &str) -> Option<Value> {
        None
    }
}

fn rendered(source: &str, variables: Value) -> Option<String> {
    let (template, host) = (Template::parse(source, 1).ok()?, Variables(variables));
    Some(template::render(&template, &Inputs { locals: &[], partials: &[("a", &template)], host: &host }).ok()?.text)
}

/// Output is bounded, plain text is left alone, and a value is never taken for a template.
pub fn template(text: &str) {
    let output = rendered(text, json!({"a": true, "list": [1, {"a": "é"}], "said": "{{secret}}"}));
    assert!(output.as_ref().is_none_or(|output| output.len() <= MAX_OUTPUT_BYTES));
    assert!(text.contains("{{") || output.as_deref() == Some(text));
    assert_eq!(rendered("{{{said}}}", json!({"said": text, "a": "x"})).as_deref(), Some(text));
}

/// Any text is taken as a whole input, and as each part of a tool's call. What it names is absolute.
pub fn hook_input(text: &str) {
    let folder = std::env::temp_dir();
    let calls = ["Write", "Bash", "apply_patch"].map(|tool| {
        let arguments = serde_json::from_str(text).unwrap_or(json!({"file_path": text, "command": text}));
        json!({"hook_event_name": "PreToolUse", "session_id": "s", "cwd": folder, "tool_name": tool, "tool_input": arguments})
    });
    for input in calls.iter().map(Value::to_string).chain([text.into()]) {
        assert!(files_in_hook_input(input.as_bytes()).iter().all(|path| path.is_absolute() || cfg!(windows)));
    }
}

/// CRLF changes nothing, and no line of a file's content names a file.
pub fn patch(text: &str) {
    assert_eq!(patched_files(text), patched_files(&text.replace('\n', "\r\n")));
    let content = String::from_iter(text.lines().map(|line| format!("+{line}\n")));
    assert_eq!(patched_files(&format!("*** Begin Patch\n*** Add File: a\n{content}*** End Patch")), ["a"]);
}

/// The files are bounded, and a quoted text is never a command.
pub fn shell(text: &str) {
    let found =
        touched(text, if text.len().is_multiple_of(2) { ShellDialect::Posix } else { ShellDialect::PowerShell });
    assert!(found.reads.len() <= MAX_FILES && found.writes.len() <= MAX_FILES);
    let quoted = touched(&format!("echo '{}' > out", text.replace('\'', r"'\''")), ShellDialect::Posix);
    assert_eq!((quoted.reads, quoted.writes), (Vec::new(), vec!["out".into()]));
}

/// A guardrail is refused with a line, or else it judges any text, and finds nothing new in one that is unchanged.
pub fn guardrail(text: &str) {
    let parse = || GuardrailFile::parse(text, &Placement::default());
    let file = match parse() {
        Ok(file) => file,
        Err((line, reason)) => return assert!(line <= text.len() + 1 && !reason.is_empty()),
    };
    assert!(file.failing_examples(&|| false).iter().all(|(_, reason)| reason.contains("; ")));
    let judge = Judge::new(vec![parse().unwrap().guardrail.into()]);
    for path in ["a.ts", "a.go", "a.py", "a.txt"] {
        judge.files(&[FileChange::of(path, FileText::Missing, FileText::of(text))], &|_| false);
        let unchanged = FileChange::of(path, FileText::of(text), FileText::of(text));
        assert!(judge.files(&[unchanged], &|_| false).breaches.is_empty());
    }
}

/// The first line is a pattern, and the rest a script. No command is found in a quoted text.
pub fn command_pattern(text: &str) {
    let (pattern, script) = text.split_once('\n').unwrap_or((text, text));
    let found = [ShellDialect::Posix, ShellDialect::PowerShell].map(|dialect| invocations(script, dialect));
    if let Ok(pattern) = CommandPattern::new(pattern) {
        found.iter().flatten().for_each(|invocation| _ = pattern.matches(invocation));
    }
    let quoted = format!(
        "echo '{}'; cat <<'THE-END'\n{}\nTHE-END",
        script.replace('\'', r"'\''"),
        script.replace("THE-END", "")
    );
    assert_eq!(invocations(&quoted, ShellDialect::Posix).len(), 2);
}
