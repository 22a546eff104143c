//! The fuzz targets' properties, under proptest; and that editing YAML keeps its meaning.

use mcp_guide::for_checks::yaml;
use proptest::prelude::*;

use crate::support::*;

#[path = "../../fuzz/parsers.rs"]
mod parsers;

fn made_of(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces), 0..14).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn uris(text in made_of(&["a", "/", "_", "$", "%2F", "%", "%24", "?", "&", "=", "session_id", "é", "+", "true", " "])) {
        parsers::uri(&text);
    }

    #[test]
    fn expressions(text in made_of(&["a", "all", ",", "/", "+", "..", "*", " ", "é", "__"])) {
        parsers::expression(&text);
    }

    #[test]
    fn front_matter(text in made_of(&["---\n", "---", "\n", "\r\n", "a: ", "globs: ", "*.rs", "[", "]", "- ", "\"", "{", ",", "é", "<!--", "-->", " #", "&x ", "*x"])) {
        parsers::front_matter(&text);
    }

    #[test]
    fn templates(text in made_of(&["{{", "}}", "{", "}", "#", "/", "^", ">", "!", "=", "a", "said", "list", ".", "\n", " ", "é", "{{#list}}", "{{/list}}", "{{#truncate}}", "{{/truncate}}", "2"])) {
        parsers::template(&text);
    }

    #[test]
    fn hook_inputs(text in made_of(&["cat ", "a", " ", ">", "<<", "E\n", "'", "\"", "\\", "$(", ")", "|", "&&", "cd ", "sh -c ", "é", "#", "\n", "*** Add File: ", "{", "2"])) {
        parsers::hook_input(&text);
        parsers::patch(&text);
        parsers::shell(&text);
    }

    #[test]
    fn command_patterns(text in made_of(&["git ", "sudo ", "sh -c ", "case ", "esac", "-f", "|", "*", " ", "\n", "'", "\"", "$'", "`", "(", ")", "$(", "&", ";", "=", "é", "<<", "[[ ", "\\"])) {
        parsers::command_pattern(&text);
    }

    #[test]
    fn guardrails(text in made_of(&["\nsyntax: ", "\ntext: ", "\nneeds: ", "\ncommand: ", "\nfiles: '*.go'", "\nexamples: {bad: a(b), good: é}", "a(", "$X", "$$$", ")", "b", "{kind: ", "}", "é", " ", "\\", "["])) {
        parsers::guardrail(&format!("message: m\n{text}"));
    }
}

fn any_value() -> impl Strategy<Value = Value> {
    let text = || {
        made_of(&[
            "a", " ", ": ", "#", "\n", "'", "\"", "yes", "1", "~", "- ", "é", "\\", "{", ",", "\t", "null", "\u{85}",
            "e3",
        ])
    };
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        (0.0..1e20).prop_map(Value::from),
        text().prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 24, 4, move |inner| {
        let key = prop_oneof![4 => "[a-d]", 1 => text()];
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((key, inner), 0..4).prop_map(Value::from_iter)
        ]
    })
}

/// [CONF-3] [DOC-5]
#[test]
fn an_edit_gives_the_wanted_value_and_leaves_the_rest_of_the_text() {
    proptest!(seeded(2000), |(old in any_value(), new in any_value(), is_flow: bool)| {
        let middle = if is_flow { format!("it: {}\n", old.to_string().replace('\u{85}', "\\N")) } else { yaml::to_block(&json!({"it": old})).trim_end().to_owned() + "\n" };
        let text = format!("# Head\nfirst: 1 # One\n{middle}last: [2] # Two\n");
        let parsed = yaml::parse(&text).unwrap();
        prop_assert_eq!(&parsed.value["it"], &old);
        let wanted = json!({"first": 1, "it": new, "last": [2]});
        let edited = yaml::edit(&text, &parsed, &wanted).unwrap_or_else(|| panic!("{text} can't become {wanted}")).0;
        prop_assert_eq!(yaml::parse(&edited).unwrap().value, wanted);
        prop_assert!(edited.starts_with("# Head\nfirst: 1 # One\n") && edited.ends_with("last: [2] # Two\n"), "{}", edited);
    });
}
