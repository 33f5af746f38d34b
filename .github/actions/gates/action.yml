name: ulplab gates
description: Fails if a kernel is less accurate than its baseline, or a criterion benchmark is slower than in the base revision.

inputs:
  baseline:
    description: The accuracy gate's baseline. Without one, that gate is not run.
    default: ''
  results:
    description: A results file to compare with the baseline. Without one, the baseline's audits are run again.
    default: ''
  base:
    description: The speed gate's older revision, which the checkout must have. Without one, that gate is not run.
    default: ''
  filter:
    description: A regular expression for the benchmarks to compare.
    default: ''
  threshold:
    description: By how many percent a benchmark may be slower.
    default: '5'
  working-directory:
    description: Where the gates run, and where they leave ulplab-accuracy.xml and ulplab-speed.xml.
    default: .

runs:
  using: composite
  steps:
    - name: Identify this ulplab
      id: source
      shell: bash
      env:
        GATES: ${{ inputs.baseline }}${{ inputs.base }}
      run: |
        [ -n "$GATES" ] || { echo '::error::Give the action a baseline, a base or both.'; exit 2; }
        cd "$GITHUB_ACTION_PATH/../../.."
        digest="$(find Cargo.* kernels accuracy bench reports cli -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum)"
        # A program that was built on a newer image may not start on an older one.
        echo "key=${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-${digest%% *}" >>"$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/ulplab/bin" >>"$GITHUB_PATH"
    - uses: actions/cache/restore@v4
      id: cache
      with:
        path: ${{ runner.temp }}/ulplab
        key: ulplab-${{ steps.source.outputs.key }}
    - name: Build ulplab
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH/../../.."
        cargo install --locked --path cli --root "$RUNNER_TEMP/ulplab"
    # Saved now, because a cache that is saved at the job's end is lost when a gate fails.
    - uses: actions/cache/save@v4
      if: steps.cache.outputs.cache-hit != 'true'
      with:
        path: ${{ runner.temp }}/ulplab
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - name: Accuracy gate
      if: inputs.baseline != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASELINE: ${{ inputs.baseline }}
        RESULTS: ${{ inputs.results }}
      run: >-
        ulplab check --baseline="$BASELINE" ${RESULTS:+"--results=$RESULTS"}
        --annotations --markdown "$GITHUB_STEP_SUMMARY" --junit ulplab-accuracy.xml
    - name: Speed gate
      if: ${{ !cancelled() && inputs.base != '' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
        FILTER: ${{ inputs.filter }}
        THRESHOLD: ${{ inputs.threshold }}
      run: >-
        ulplab perf compare "$BASE" ${FILTER:+"--filter=$FILTER"} --threshold="$THRESHOLD"
        --annotations --markdown "$GITHUB_STEP_SUMMARY" --junit ulplab-speed.xml
