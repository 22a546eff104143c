use super::ShellDialect::{Posix, PowerShell};
use super::touched;

#[test]
fn plain_commands_show_their_files() {
    for (command, reads, writes) in [
        ("cat a 'b c' d\\ e", &["a", "b c", "d e"][..], &[][..]),
        ("cd src && head -n5 a.rs | tee -a log 2>&1", &["src/a.rs"], &["src/log"]),
        ("(cd x; cat a); cat /b c", &["x/a", "/b", "c"], &[]),
        ("echo '>no' \"a > b\" >yes 2>>err # >no", &[], &["yes", "err"]),
        ("cat > a.rs <<'EOF'\nx > no\nEOF\ncat b", &["b"], &["a.rs"]),
        ("sed -i 's/a/b/' a b; sed -i '' -e s/a/b/ c; sed -i '' s/a/b/ d", &[], &["a", "b", "c", "d"]),
        ("perl -pi -e 's/0/1/' a; perl -i.bak -pe s/0/1/ b; perl -Mstrict -e 1 c", &[], &["a", "b"]),
        ("cat $FILE *.rs `x` $(cat a > b) ~/c > \"$out\"", &[], &[]),
        ("cd $X; cat a /b", &["/b"], &[]),
        ("A=1 bash -lc 'cd x && cat \\\n a'", &["x/a"], &[]),
        ("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a\n+x > no\n*** End Patch\nEOF", &[], &["a"]),
        ("git commit -m \"$(cat <<'EOF'\nLog \"old -> src/a.rb today\" it's :)\nEOF\n)\" > log", &[], &["log"]),
        ("[[ a > b && c > d ]] > e; (( 2 > f )) && cat g", &["g"], &["e"]),
        ("rg 'a' src; git diff 2>/dev/null", &[], &[]),
    ] {
        let found = touched(command, Posix);
        assert!(found.reads == reads && found.writes == writes, "{command}: {found:?}");
    }
}

#[test]
fn copies_moves_and_removals_show_their_files() {
    for (dialect, command, writes, removes, copies) in [
        (Posix, "rm -rf a b; git rm --cached c; git -C x rm d", &[][..], &["a", "b", "x/d"][..], &[][..]),
        (Posix, "cp -r x/a b; cp -t d e; cp a $TO", &[], &[], &["b a", "d e"]),
        (Posix, "mv a b c/; git mv d e", &[], &["a", "b", "d"], &["c/ a", "c/ b", "e d"]),
        (PowerShell, "@'\n# It's moved -> lib/old.rb now\n'@ | Set-Content -Path src\\b.rb", &["src/b.rb"], &[], &[]),
        (PowerShell, "'x' | Out-File -Encoding utf8 -Append a; Remove-Item -Force b", &["a"], &["b"], &[]),
        (PowerShell, "Move-Item -Path a b; copy-item c -Destination d", &[], &["a"], &["b a", "d c"]),
    ] {
        let found = touched(command, dialect);
        let pairs = Vec::from_iter(found.copies.iter().map(|(target, name)| format!("{target} {name}")));
        assert!(found.writes == writes && found.removes == removes && pairs == copies, "{command}: {found:?}");
    }
}

#[test]
fn only_a_plain_read_or_gits_own_work_needs_no_look_afterwards() {
    for command in ["ls | grep a 2>/dev/null", "sed -n 1,20p a", "git -C x stash pop && git status", "sh -c 'cat a'"] {
        assert!(!touched(command, Posix).may_write, "{command}");
    }
    for command in
        ["make", "ls > $A", "echo $(make)", "echo `make`", "$RUN", "sed 'w b' a", "git commit", "sh -c \"$A\""]
    {
        assert!(touched(command, Posix).may_write, "{command}");
    }
    assert_eq!(["a && b", "a &> b", "a & b"].map(|it| touched(it, Posix).has_background), [false, false, true]);
}

#[test]
fn a_text_is_known_only_where_the_command_holds_all_of_it() {
    for (command, text) in [
        ("echo 'a  b' c > f", Some(("a  b c\n", false))),
        ("printf 'a\\nb' >> f", Some(("a\nb", true))),
        ("echo a | tee -a f", Some(("a\n", true))),
        ("echo a | tr a b > f", None),
        ("echo a; ls > f", None),
        ("echo \"$A\" > f", None),
        ("echo -n a > f", None),
        ("echo 'a\\tb' > f", None),
        ("printf '%s' a > f", None),
        ("printf 'a%%' > f", None),
    ] {
        let found = touched(command, Posix).documents;
        assert_eq!(found.first().map(|(_, text, is_added)| (text.as_str(), *is_added)), text, "{command}");
    }
}
