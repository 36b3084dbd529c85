# yaml-language-server: $schema=graph.schema.json
# Three workers try one task, each in its own copy. Only the best change that passes the tests is applied.
#   flowboard run best-of.yaml --allow write,shell \
#     --input task="Accept ISO week dates" --input test="npm test"
description: Have three workers try a task, and apply the best change that passes the tests.
goal: "{{ task }}"
inputs:
  task:
  test:
nodes:
  - id: solve
    role: worker
    # To compare models: best_of: [{model: PROVIDER/ONE}, {model: PROVIDER/OTHER, thinking: high}]
    best_of: 3
    task: |
      {{ task }}

      Add tests for it.
    accept:
      run: sh -c {{ test }}
      review: reviewer  # with `then: human` in its place you pick; with neither, the first to pass wins
