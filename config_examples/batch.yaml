# yaml-language-server: $schema=graph.schema.json
# One agent for each row of a spreadsheet. The rows in tickets.csv are made up.
#   flowboard run batch.yaml --input rows=mine.csv --sample 3
#   flowboard resume
#   flowboard export -o sorted.csv
goal: Sort a spreadsheet of support tickets by topic and urgency
description: One agent for each row of a spreadsheet.
concurrency: 8
budget: {tokens: 1000000}
inputs:
  rows: tickets.csv
nodes:
  - id: sort
    label: "{{ item.subject }}"
    for_each: "{{ rows }}"
    role: worker
    tools: []
    limits: {turns: 4}
    task: |
      Sort this support ticket. It is urgent only if money or data is being lost, or work has stopped.
      Draft a reply of at most two sentences in the ticket's language, and promise nothing.

      Subject: {{ item.subject }}
      Message: {{ item.message }}
    output_schema:
      type: object
      required: [topic, urgent, reply]
      properties:
        topic: {enum: [billing, bug, account, request, other]}
        urgent: {type: boolean}
        reply: {type: string}
