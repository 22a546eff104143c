//! The kinds of finding. Their ids are stable: `check.ignore` and code-scanning tools go by them.

macro_rules! findings {
    ($($name:ident $id:literal $about:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
        pub(crate) enum Finding {
            $(#[serde(rename = $id)] $name,)*
        }

        impl Finding {
            pub(crate) const ALL: &[Self] = &[$(Self::$name),*];

            pub(crate) fn id(self) -> &'static str {
                match self { $(Self::$name => $id,)* }
            }

            pub(crate) fn about(self) -> &'static str {
                match self { $(Self::$name => $about,)* }
            }
        }
    };
}

findings! {
    BadConfig "bad-config" "config.yaml, or an entry of it, can't be used",
    BadProjectFile "bad-project-file" "The project file, or a key of it, can't be used",
    BadFlag "bad-flag" "A flag is misspelt, or its value is not valid",
    BadPattern "bad-pattern" "A category's pattern can't be searched, or matches nothing",
    BadCollection "bad-collection" "A collection names what does not exist",
    BadDocument "bad-document" "A document, skill or profile can't be read",
    BadFrontMatter "bad-front-matter" "A document's front matter is broken, or a value in it is unknown",
    BadTemplate "bad-template" "A template, partial or form is broken",
    BadRule "bad-rule" "A rule file, or a part of it, is left out",
    ReservedFile "reserved-file" "A repository's document would replace one of the server's own",
    UnservedDocument "unserved-document" "No category serves a document of the repository's",
    UncommittedFile "uncommitted-file" "Git ignores a file that every clone needs",
    UnloadedFile "unloaded-file" "No host loads this file, because of its name or place",
    NoDescription "no-description" "An on-request rule has no description",
    DeadGlob "dead-glob" "None of a rule's globs matches a file",
    DeadDisable "dead-disable" "An entry of `disable` names no rule",
    BrokenReference "broken-reference" "An import, link, path or command leads to nothing",
    IgnoredKey "ignored-key" "This format ignores a key of the front matter",
    EmptyRule "empty-rule" "A rule has no text",
    ConflictMarker "conflict-marker" "A merge conflict was left in a rule",
    HiddenCharacter "hidden-character" "A character is invisible, or changes the direction of text",
    DuplicateText "duplicate-text" "Two rules of one format have the same text",
    DuplicateSkill "duplicate-skill" "Two skills have the same name",
    OverBudget "over-budget" "A path's rules weigh more than the budget",
    PackDrift "pack-drift" "A pack differs from its lock",
    MissingDocroot "missing-docroot" "The docroot that was named does not exist",
    BadGuardrail "bad-guardrail" "A guardrail can't be used",
    BadExample "bad-example" "A guardrail lacks examples, or one of them fails",
    StaleQuote "stale-quote" "The rule that a guardrail quotes no longer says so",
    RemovedGuardrail "removed-guardrail" "A change removes or disables a guardrail of its base",
    NotJudged "not-judged" "A file is too large or too slow to be held against the guardrails",
}
