# yaml-language-server: $schema=graph.schema.json
# From a task to a pull request. Your checkout stays as it is, and nothing is pushed before you accept.
#   flowboard run pull-request.yaml --branch fix/dates --allow write,shell \
#     --input task="Accept ISO week dates" --input test="npm test"
# It needs the GitHub CLI, logged in, and a remote named origin.
goal: "{{ task }}"
description: From a task to a pull request, which is opened once you accept the change.
inputs:
  task:
  test:
nodes:
  - id: ready
    label: Check the branch and the GitHub login
    run: ': "${FLOWBOARD_BRANCH:?start this graph with --branch NAME}" && gh auth status'

  # With no label, the commit's subject is the first sentence of the summary.
  - id: implement
    role: worker
    needs: ready
    task: |
      {{ task }}

      Add tests for it. Begin your summary with one short sentence that can be the commit's subject.
    accept:
      run: sh -c {{ test }}
      review: reviewer
      then: human

  - id: pull-request
    label: Push the branch and open a pull request
    needs: implement
    run: |
      git push origin "refs/heads/$FLOWBOARD_BRANCH" &&
      gh pr create --head "$FLOWBOARD_BRANCH" --title "$(git log -1 --format=%s)" --body "$(git log -1 --format=%b)"
