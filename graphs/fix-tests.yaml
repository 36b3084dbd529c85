# yaml-language-server: $schema=graph.schema.json
#   flowboard run fix-tests --allow write,shell --input test="pytest -q"
# Add --branch NAME for a commit there, in place of a change to your files.
goal: Make the tests pass ({{ test }})
description: Fix why the tests fail, with a review. `test` is the command that runs them.
requires: [write]
inputs:
  test:
  notes: ""
nodes:
  # It fails only if the command cannot start, which no change to the code would cure.
  - id: before
    label: Run the tests as they are
    limits: {minutes: 30}
    run: |
      set -o pipefail
      log=$( (eval {{ test }}) 2>&1 | tail -n 200 )
      code=$?
      [ $code = 0 ] || printf '%s\n' "$log"
      case $code in
        0) echo "The tests pass." ;;
        126 | 127) echo "The test command could not start. Check --input test=COMMAND."; exit $code ;;
        *) echo "The tests fail, with exit code $code." ;;
      esac

  - id: passing
    label: Stop if they pass
    when: {node: before, equals: The tests pass.}
    run: echo "The tests pass already, so nothing was changed."

  - id: fix
    role: worker
    needs: before
    when: {node: passing, status: skipped}
    attempts: 5
    limits: {turns: 80, tool_calls: 300}
    task: |
      These tests fail: {{ test }}
      Find the cause of each failure and fix that.
      {{ notes }}

      Change a test only where the test itself is wrong, and say how you know. Do not delete, skip or loosen
      one, change which tests run, or make the code treat a test's values as a special case.
      Begin your summary with one short sentence that can be the subject of a commit for the whole change.
    accept:
      run: set -o pipefail; eval {{ test }}
      review: reviewer
