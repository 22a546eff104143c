name: mcp-guide
description: Fails a pull request that breaks a guardrail, or that adds a mistake to the rule files. Check out with fetch-depth 0 first.
inputs:
  base:
    description: The commit or branch that the change is held against.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  strict:
    description: Whether a new warning of `check` fails too.
    default: "true"
  program:
    description: The path of the mcp-guide binary. Without it, the action's own source is built with cargo.
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      # Inputs arrive as variables, since a branch's name is a stranger's text.
      env:
        BASE: ${{ inputs.base }}
        STRICT: ${{ inputs.strict }}
        PROGRAM: ${{ inputs.program }}
      run: |
        if [ -z "$BASE" ]; then
          echo '::error::This is no pull request, so give the input `base`, such as origin/main.'
          exit 2
        fi
        if [ -z "$PROGRAM" ]; then
          cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/mcp-guide"
          PROGRAM=$RUNNER_TEMP/mcp-guide/bin/mcp-guide
        fi
        export MG_CONFIGDIR=$RUNNER_TEMP/mcp-guide-config
        strict=--strict
        [ "$STRICT" != false ] || strict=
        # Both run, so that one push shows every finding.
        status=0
        "$PROGRAM" check --base="$BASE" --format github $strict || status=$?
        "$PROGRAM" verify --base="$BASE" --format github || status=$?
        exit $status
