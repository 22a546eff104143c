//! The kinds of finding. Their ids are stable: `check.ignore` and code-scanning tools go by them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub id: &'static str,
    pub about: &'static str,
}

macro_rules! findings {
    ($($name:ident $id:literal $about:literal,)*) => {
        $(pub const $name: Finding = Finding { id: $id, about: $about };)*
        pub const ALL: &[Finding] = &[$($name),*];
    };
}

findings! {
    BAD_CONFIG "bad-config" "config.yaml, or an entry of it, can't be used",
    BAD_PROJECT_FILE "bad-project-file" "The project file, or a key of it, can't be used",
    BAD_FLAG "bad-flag" "A flag is misspelt, or its value is not valid",
    BAD_PATTERN "bad-pattern" "A category's pattern can't be searched, or matches nothing",
    BAD_COLLECTION "bad-collection" "A collection names what does not exist",
    BAD_DOCUMENT "bad-document" "A document, skill or profile can't be read",
    BAD_FRONT_MATTER "bad-front-matter" "A document's front matter is broken, or a value in it is unknown",
    BAD_TEMPLATE "bad-template" "A template, partial or form is broken",
    BAD_RULE "bad-rule" "A rule file, or a part of it, is left out",
    RESERVED_FILE "reserved-file" "A repository's document would replace one of the server's own",
    UNSERVED_DOCUMENT "unserved-document" "No category serves a document of the repository's",
    UNCOMMITTED_FILE "uncommitted-file" "Git ignores a file that every clone needs",
    UNLOADED_FILE "unloaded-file" "No host loads this file, because of its name or place",
    NO_DESCRIPTION "no-description" "An on-request rule has no description",
    DEAD_GLOB "dead-glob" "None of a rule's globs matches a file",
    DEAD_DISABLE "dead-disable" "An entry of `disable` names no rule",
    BROKEN_REFERENCE "broken-reference" "An import, link or path leads to nothing",
    IGNORED_KEY "ignored-key" "This format ignores a key of the front matter",
    EMPTY_RULE "empty-rule" "A rule has no text",
    CONFLICT_MARKER "conflict-marker" "A merge conflict was left in a rule",
    HIDDEN_CHARACTER "hidden-character" "A character is invisible, or changes the direction of text",
    DUPLICATE_TEXT "duplicate-text" "Two rules of one format have the same text",
    DUPLICATE_SKILL "duplicate-skill" "Two skills have the same name",
    OVER_BUDGET "over-budget" "A path's rules weigh more than the budget",
    PACK_DRIFT "pack-drift" "A pack differs from its lock",
    MISSING_DOCROOT "missing-docroot" "The docroot that was named does not exist",
}
