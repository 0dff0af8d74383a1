name: scalegate
description: Fail a pull request whose Kubernetes workloads would block Cluster Autoscaler's scale-down.
branding: {icon: minimize-2, color: blue}

inputs:
  sources:
    description: Files and folders of manifests, separated by white space. Without this and `chart`, the whole checkout.
    default: ""
  chart:
    description: A Helm chart to render and check.
    default: ""
  helm-args:
    description: More arguments for `helm template`, separated by white space.
    default: ""
  fail-on:
    description: error, warning or never. The default is that of scalegate.yaml, or else error.
    default: ""
  baseline:
    description: A baseline file, whose findings don't fail.
    default: ""
  args:
    description: More arguments for `scalegate check`, such as --policy or --cluster, separated by white space.
    default: ""
  sarif-file:
    description: Also write the findings here, as SARIF.
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install scalegate
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/scalegate"
        "$RUNNER_TEMP/scalegate/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    - name: Check
      shell: bash
      # Inputs arrive as variables, so that none of them is read as shell code.
      env:
        SOURCES: ${{ inputs.sources }}
        CHART: ${{ inputs.chart }}
        HELM_ARGS: ${{ inputs.helm-args }}
        FAIL_ON: ${{ inputs.fail-on }}
        BASELINE: ${{ inputs.baseline }}
        ARGS: ${{ inputs.args }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        rendered=/dev/null
        sources=(${SOURCES})
        set -o noglob
        if [[ -n $CHART ]]; then
          rendered=$RUNNER_TEMP/scalegate-chart.yaml
          helm template "$CHART" --skip-tests $HELM_ARGS > "$rendered"
          sources+=(-)
        fi
        check() {
          "$RUNNER_TEMP/scalegate/bin/scalegate" check "${sources[@]:-.}" $ARGS \
            ${FAIL_ON:+--fail-on "$FAIL_ON"} ${BASELINE:+--baseline "$BASELINE"} "$@" < "$rendered"
        }
        status=0
        check --output github || status=$?
        # These exit as the first run did, which has already said why.
        check --output markdown >> "$GITHUB_STEP_SUMMARY" 2> /dev/null || true
        if [[ -n $SARIF_FILE ]]; then
          check --output sarif --output-file "$SARIF_FILE" || (( $? == status ))
        fi
        exit $status
