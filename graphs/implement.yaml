# yaml-language-server: $schema=graph.schema.json
#   flowboard run implement --branch week-dates --allow write,shell \
#     --input task="Accept ISO week dates" --input test="pytest -q"
goal: "{{ task }}"
description: Write, test and review a change, on a branch. `test` is the command that runs your tests.
requires: [write, branch]
inputs:
  task:
  test:
deliver: implement
nodes:
  # Failing tests may be what the task is about. A command that cannot start ends the run before any request.
  - id: before
    label: Run the tests as they are
    limits: {minutes: 30}
    run: |
      set -o pipefail
      (eval {{ test }}) 2>&1 | tail -n 60
      code=$?
      case $code in
        0) echo "Before any change, the tests pass." ;;
        126 | 127) echo "The test command could not start. Check --input test=COMMAND."; exit $code ;;
        *) echo "Before any change, the tests fail, with exit code $code." ;;
      esac

  # What the tests or the reviewer find goes back to the same agent, and only a change that passes both is
  # committed. With no label, the commit's subject is the first sentence of the summary.
  - id: implement
    role: worker
    needs: before
    attempts: 5
    limits: {turns: 80, tool_calls: 300}
    task: |
      {{ task }}

      Add tests that fail without your change, unless the task changes no behaviour. Update the documentation
      that it makes wrong. Do not delete, skip or loosen a test to get a pass.
      Begin your summary with one short sentence that can be the subject of a commit for the whole change.
    accept:
      run: set -o pipefail; eval {{ test }}
      review: reviewer
