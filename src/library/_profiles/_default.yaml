categories:
  - name: guide
    dir: guide/
    patterns: [general, methodology]
    description: How to work on any task in this project
  - name: docs
    dir: docs/
    patterns: [tracking]
    description: Short pages on the features of this server
  - name: lang
    dir: lang/
    patterns: []
    description: Guidance for the languages and frameworks in use
  - name: context
    dir: context/
    patterns: []
    description: Background on the project and the systems around it
  - name: checks
    dir: checks/
    patterns: [instructions]
    description: What to run before calling a change done
  - name: review
    dir: review/
    patterns: [general]
    description: Reviewing code and preparing commits and pull requests
  - name: policies
    dir: policies/
    patterns:
      - git/commit/conventional
      - git/delivery/branch
      - git/ops/conservative
      - issue-tracking/none
      - methodology/yagni
      - quality/standard
      - review/focused
      - testing/pragmatic
    description: The working rules this project has chosen, one pattern for each
collections:
  - name: guidelines
    categories: [guide, lang, context]
    description: Everything to read before changing code
  - name: commit
    categories: [review/commit]
    description: What to read before making a commit
  - name: pr
    categories: [review/pr]
    description: What to read before opening a pull request
  - name: code-review
    categories: [review]
    description: What to read before reviewing a change
