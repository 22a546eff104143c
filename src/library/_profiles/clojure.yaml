categories:
  - name: lang
    patterns: [clojure]
