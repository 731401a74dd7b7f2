# Copy to .github/workflows/nightcheck.yaml in the repository that holds your suites.
name: nightcheck

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Two nights at once would each save a home that lacks the other.
concurrency:
  group: nightcheck
  cancel-in-progress: false

env:
  SUITE: evals/suite.yaml
  NIGHTCHECK_HOME: .nightcheck

jobs:
  nightly:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"

      - name: Install nightcheck
        env:
          # A repository variable: git+URL@COMMIT, or the path of a checkout.
          SOURCE: ${{ vars.NIGHTCHECK_SOURCE }}
        run: pip install "${SOURCE:?Set the repository variable NIGHTCHECK_SOURCE}"

      - name: Restore the history
        id: history
        uses: actions/cache/restore@v5
        with:
          path: ${{ env.NIGHTCHECK_HOME }}
          key: nightcheck-home-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nightcheck-home-

      - name: Run the night
        # On the step, so that what was paid for is still saved after a timeout.
        timeout-minutes: 120
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          SLACK_URL: ${{ secrets.SLACK_URL }}
        run: |
          rm -rf "$NIGHTCHECK_HOME/reports"
          exec nightcheck nightly "$SUITE" --direct --junit junit.xml --markdown summary.md

      - name: Save the history
        if: always() && steps.history.outcome == 'success'
        uses: actions/cache/save@v5
        with:
          path: ${{ env.NIGHTCHECK_HOME }}
          key: ${{ steps.history.outputs.cache-primary-key }}

      - name: Show the summary
        if: always() && hashFiles('summary.md') != ''
        run: cat summary.md >> "$GITHUB_STEP_SUMMARY"

      - name: Keep the report
        if: always()
        uses: actions/upload-artifact@v6
        with:
          name: nightcheck-report-${{ github.run_attempt }}
          path: |
            ${{ env.NIGHTCHECK_HOME }}/reports
            junit.xml
          include-hidden-files: true
