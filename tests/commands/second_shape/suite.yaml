name: contract-review
target:
  kind: skill
  skill: null
  model: claude-sonnet-4-6
  prompt: "{{ input }}"
  output_file: review.json
cases:
  - id: hosting
    input: Review these documents for the customer. Write review.json and summary.md.
    fixture: documents
    golden: golden
    checks:
      - value: {at: "$.clauses[$.negotiate_first[0]].exposure", equals: not_acceptable}
checks:
  - schema: review.schema.json
  - unique: "$.clauses.*.topic"
  - references: {from: "$.negotiate_first[*]", to: "$.clauses[~]", orphans: ignore}
  - quotes:
      at: "$.clauses.*.sources[*]"
      fields: &citation {file: doc, line: starts, quote: excerpt}
  - absence:
      at: "$.not_found.*"
      fields: {statement: says, checked_patterns: looked_for}
      topics:
        - {claim: price, must_list: [increase], search: ["(?i)price|increase"]}
        - {claim: notice, search: ["(?i)notice"]}
  - agreement:
      views: [summary.md]
      evidence: "$.clauses.*.sources[*]"
      fields: *citation
      states: ["$.advice"]
      order: "$.negotiate_first[*]"
      rows: {at: "$.clauses.*", label: topic, value: exposure}
      words:
        auto-renewal: [renewal]
        needs_action: [put it in the calendar]
