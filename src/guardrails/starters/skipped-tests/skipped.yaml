message: Make the test pass, and don't switch it off. If it must be skipped, give the reason there and tell the person.
level: remind
files: ['*.{ts,tsx,mts,cts,js,jsx,mjs,cjs,py,rs,go,java,rb}']
# A skip that has a condition or a reason is left alone.
text: |-
  (?x) ^[\ \t]* (?:
      (?:it|test|describe|[a-z][A-Za-z]*Test)\.skip\( \s* ["'`]
    | x(?:it|describe)[(\ ]["'`]
    | @pytest\.mark\.skip (?:\(\))? [\ \t]*$
    | \#\[ignore\]
    | @(?:Disabled|Ignore) [\ \t]*$
  )
  | ^\tt\.Skip(?:Now)?\(\)
examples:
  bad: ['it.skip("adds", () => {});', '@pytest.mark.skip', "\tt.Skip()", {path: a.rs, text: "#[ignore]\nfn adds() {}"}]
  good: ['test.skip(isWindows, "no pipes");', '@pytest.mark.skipif(WINDOWS, reason="no pipes")', 'exit("done")']
