name: Gatewright
description: Runs a lane of your suites, writes the job summary, and keeps one comment on the pull request.
branding:
  icon: shield
  color: green

inputs:
  lane:
    description: static, smoke, nightly or promotion.
    default: static
  suites:
    description: Suite files, one a line. By default those in gatewright.ci.yaml, or gatewright.yaml.
  against:
    description: The baseline of suites that have none. By default the merge base, or the last deploy tag.
  fail-on-regression:
    description: true, false or when-stable. By default the suite's. Gates always block.
  reason:
    description: Why a candidate may have the test split again.
  alert:
    description: The user or team to mention in an issue about a bad night.
  extras:
    description: Extras to install, separated by commas, such as postgres.
  artifact:
    description: The name of the artifact with the reports. By default gatewright-LANE.

runs:
  using: composite
  steps:
    # From this very commit of the action, into the job's Python, where the app's own packages are.
    - name: Install Gatewright
      shell: bash
      env:
        EXTRAS: ${{ inputs.extras }}
      run: python -m pip install "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
    - name: Evaluate
      shell: bash
      env:
        LANE: ${{ inputs.lane }}
        SUITES: ${{ inputs.suites }}
        AGAINST: ${{ inputs.against }}
        FAIL_ON_REGRESSION: ${{ inputs.fail-on-regression }}
        REASON: ${{ inputs.reason }}
        ALERT: ${{ inputs.alert }}
        GITHUB_TOKEN: ${{ inputs.lane != 'static' && github.actor != 'dependabot[bot]' && github.token || '' }}
        # Lets git use the token in this step, without writing it to disk.
        GIT_CONFIG_COUNT: "1"
        GIT_CONFIG_KEY_0: credential.${{ github.server_url }}.helper
        GIT_CONFIG_VALUE_0: '!f() { echo username=x-access-token; echo "password=$GITHUB_TOKEN"; }; f'
      run: |
        set -- --lane "$LANE" --against "$AGAINST" --reason "$REASON" --alert "$ALERT"
        set -- "$@" ${FAIL_ON_REGRESSION:+"--fail-on-regression=$FAIL_ON_REGRESSION"} --
        while read -r suite; do set -- "$@" ${suite:+"$suite"}; done <<< "$SUITES"
        gatewright ci --out "$RUNNER_TEMP/gatewright/$LANE" "$@"
    - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      if: always()
      with:
        name: ${{ inputs.artifact || format('gatewright-{0}', inputs.lane) }}
        path: ${{ runner.temp }}/gatewright/${{ inputs.lane }}
        if-no-files-found: ignore
        overwrite: true
