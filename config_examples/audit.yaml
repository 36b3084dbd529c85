# yaml-language-server: $schema=graph.schema.json
# A scout picks the files that matter, a reviewer reads each, and a writer reports. It changes nothing.
#   flowboard run audit.yaml --input target=src --input concern="error handling"
goal: Audit the riskiest files of this project
description: Pick the files that matter most, review each, and write a report. It changes nothing.
budget: {tokens: 2000000, minutes: 30}
inputs:
  target: .
  concern: wrong results, lost data and unchecked input
nodes:
  - id: scan
    group: Survey
    label: Choose the files
    role: scout
    task: |
      Look through {{ target }} and choose up to five source files where these would do most harm:
      {{ concern }}. Give their paths from the project's root.
    output_schema:
      type: object
      required: [files]
      properties:
        files: {type: array, items: {type: string}, minItems: 1, maxItems: 5}

  - id: check
    group: Checks
    label: Review {{ item }}
    for_each: scan.output.files
    role: reviewer
    task: Read {{ item }} and the code that calls it. Look for {{ concern }}.

  - id: findings
    group: Checks
    label: Merge the findings
    step: merge-findings
    needs: check

  - id: report
    group: Report
    label: Write the audit
    role: writer
    needs: [scan, findings]
    task: |
      Write a one-page audit in Markdown: what was read, each defect with its file, line and fix,
      the worst first, and what was not checked.
    accept: human
