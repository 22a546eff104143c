use mcp_guide::machine::invariants;
use mcp_guide_model::table::Table;
use mcp_guide_model::trace::{Citations, checks_in};
use mcp_guide_model::{generated, machines, read};

#[test]
fn every_requirement_is_traced_and_the_generated_parts_are_current() {
    for (path, text) in generated().unwrap_or_else(|gaps| panic!("{gaps}")) {
        assert!(read(&path) == text, "{path} is stale; run `cargo run -p mcp-guide-model -- update`");
    }
}

#[test]
fn tracing_fails_on_a_gap_or_an_unknown_or_repeated_id() {
    let mut citations = Citations::gather();
    citations.requirements.retain(|id| id != "BIND-1");
    citations.requirements.extend(["BIND-99".into(), "BIND-2".into()]);
    let gaps = citations.table().unwrap_err();
    for gap in ["BIND-1 is no requirement", "no code cites BIND-99", "no check cites BIND-99", "BIND-2 is given twice"]
    {
        assert!(gaps.contains(gap), "{gaps}");
    }
}

#[test]
fn a_citation_names_its_own_test_or_file_and_no_neighbour() {
    // Spelt apart, or this test would cite them.
    let text = "//! <ONE-1]\nfn helper() {}\n/// <ONE-2]\n#[test]\nfn first() {\n  // <ONE-3]\n}\nfn second() {}";
    let expected = [("ONE-1", "tests/a.rs"), ("ONE-2", "first"), ("ONE-3", "first")];
    assert_eq!(checks_in("tests/a.rs", &text.replace('<', "[")), expected.map(|(id, check)| (id.into(), check.into())));
}

#[test]
fn a_table_that_is_wrong_incomplete_ambiguous_or_padded_fails() {
    let (name, check, _) = machines::ALL[1];
    let (text, row) = (read("spec/switch.md"), "| Held | Begin | | same | Refuse | LIFE-4 |\n");
    let edits = [
        (row.replace("Refuse", "Grant"), "does not allow"),
        (String::new(), "has no row"),
        (row.repeat(2), "both match"),
        (format!("{row}| Free | Abort | holder | same | | BIND-5 |\n"), "never reached"),
    ];
    for (edit, complaint) in edits {
        let fault = check(Table::parse(name, text.replace(row, &edit))).unwrap_err();
        assert!(fault.contains(complaint), "{fault}");
    }
}

#[test]
fn the_spec_states_each_invariant_that_ships() {
    let text = read("spec/properties.md").to_lowercase();
    for property in invariants::PROPERTIES.iter() {
        assert!(text.contains(&format!("| {} | {}", property.id, property.claim).to_lowercase()), "{}", property.id);
    }
}
