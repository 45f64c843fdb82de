name: Gatewright mutate
description: Finds out what a check lets through. Without min-rejected-pct it only warns.

inputs:
  gate:
    description: The check's command. {target}, {data} and {rule} name the private copy.
    required: true
  target:
    description: The check's input, a folder or a file.
    required: true
  rule:
    description: The JSON Schema that the check enforces, or a rule in any language with `bad`.
  data:
    description: The file that the rule judges.
  bad:
    description: A known-bad input, or a folder of them.
  limit:
    description: Try an even sample of this many mutants.
  report:
    description: Where the JSON report goes. The HTML page goes beside it.
    default: .gate/mutate.json
  min-rejected-pct:
    description: Fail if the check refuses a smaller share of the mutants that count.

runs:
  using: composite
  steps:
    # The job's own Python stays first on PATH, since the check needs it.
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.15"
        update-environment: false
    - name: Install Gatewright from this action's own checkout
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/gatewright-mutate"
        "$PYTHON" -m pip --python "$RUNNER_TEMP/gatewright-mutate" install --quiet "$GITHUB_ACTION_PATH/../../.."
    - name: Mutate
      shell: bash
      env:
        INPUT_GATE: ${{ inputs.gate }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_RULE: ${{ inputs.rule }}
        INPUT_DATA: ${{ inputs.data }}
        INPUT_BAD: ${{ inputs.bad }}
        INPUT_LIMIT: ${{ inputs.limit }}
        INPUT_REPORT: ${{ inputs.report }}
        INPUT_FLOOR: ${{ inputs.min-rejected-pct }}
      run: |
        scripts=bin
        if [ "$RUNNER_OS" = Windows ]; then scripts=Scripts; fi
        floor=--report-only
        if [ -n "$INPUT_FLOOR" ]; then floor="--min-rejected-pct=$INPUT_FLOOR"; fi
        "$RUNNER_TEMP/gatewright-mutate/$scripts/gate" mutate "$floor" \
          --gate="$INPUT_GATE" --target="$INPUT_TARGET" \
          ${INPUT_REPORT:+"--report=$INPUT_REPORT"} ${INPUT_LIMIT:+"--limit=$INPUT_LIMIT"} \
          ${INPUT_RULE:+"--rule=$INPUT_RULE"} ${INPUT_DATA:+"--data=$INPUT_DATA"} ${INPUT_BAD:+"--bad=$INPUT_BAD"}
