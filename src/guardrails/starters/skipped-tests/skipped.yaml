message: Make the test pass, and don't switch it off. If it must be skipped, give the reason there and tell the person.
level: remind
files: ['*.{ts,tsx,mts,cts,js,jsx,mjs,cjs,py,rs,go,java,rb}', '!**/src/main/**/*.java']
# A skip that has a condition or a reason is left alone, as is one with a comment after it.
text: |-
  (?x) ^[\ \t]* (?:
      (?:it|test|describe|context|suite|[a-z][A-Za-z]*Test) (?:\.describe|\.concurrent)* \.skip
        (?: \.each\b | \( \s* (?:"[^"\n]*"|'[^'\n]*'|`[^`\n]*`) \s* [,)] )
    | x(?:it|test|describe|context)[(\ ]["'`]
    | (?:@|pytestmark\ =\ )(?:pytest\.mark|unittest)\.skip (?:\(\))? [\ \t]*$
    | \#\[ignore\]
    | (?:@Test\ )? @(?:Disabled|Ignore) (?:\(\))? [\ \t]*$
  )
  | ^\tt\.Skip(?:Now)?\(\)
unless: '\s(//|#) +\S'
examples:
  bad: ['it.skip("adds", () => {});', '@pytest.mark.skip', "\tt.Skip()", {path: a.rs, text: "#[ignore]\nfn adds() {}"}]
  good: ['test.skip(isWindows, "no pipes");', '@pytest.mark.skipif(WINDOWS, reason="no pipes")', 'exit("done")']
