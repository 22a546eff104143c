categories:
  - name: lang
    patterns: [react, react-native]
  - name: checks
    patterns: [javascript]
