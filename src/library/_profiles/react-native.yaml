categories:
  - name: lang
    patterns: [react, react-native]
