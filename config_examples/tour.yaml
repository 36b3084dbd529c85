# yaml-language-server: $schema=graph.schema.json
# Real commands in parallel, with a fan-out and a join. It needs no model or key, and changes nothing.
# It waits for one verdict and one retry, and the board gives a hint at each step. The pauses give you time to watch.
goal: Tour the board by measuring this folder (needs no model)
description: A guided run with a verdict, a failure, a retry and a replay. It needs no model.
concurrency: 4
nodes:
  - id: files
    group: Look around
    label: List the files
    run: |
      sleep 1
      find . -maxdepth 4 -name '.?*' -prune -o -name node_modules -prune -o -type f -print 2>/dev/null |
        head -n 500 | cut -c 3- | sort

  - id: history
    group: Look around
    label: Read the latest commits
    run: |
      sleep 2
      git log -5 --format='%as  %s' 2>/dev/null || echo "No commits here."

  - id: tools
    group: Look around
    label: Look for {{ item }}
    for_each: [git, make, python3, node, cargo]
    run: |
      sleep 1
      if command -v {{ item }} >/dev/null; then echo {{ item }} is installed; else echo {{ item }} is missing; fi

  - id: kinds
    group: Measure
    label: Count files by extension
    needs: files
    accept: human
    run: |
      sleep 4
      printf '%s\n' {{ nodes.files.output }} | sed -n 's/.*\(\.[^./]*\)$/\1/p' | sort | uniq -c | sort -rn |
        head -n 5 | grep . || echo "No files with an extension."

  - id: folders
    group: Measure
    label: Count files by folder
    needs: files
    run: |
      sleep 1
      printf '%s\n' {{ nodes.files.output }} | sed -n 's|/.*|/|p' | sort | uniq -c | sort -rn |
        head -n 5 | grep . || echo "No files in folders."

  - id: stumble
    group: Report
    label: Fail once, on purpose
    needs: kinds
    run: |
      sleep 3
      if [ "$FLOWBOARD_ATTEMPT" = 1 ]; then
        echo "The first attempt fails on purpose. A retry will pass."
        exit 1
      fi
      echo "Attempt $FLOWBOARD_ATTEMPT passed."

  - id: summary
    group: Report
    label: Put it together
    needs: [stumble, kinds, folders, history, tools]
    run: |
      section() { printf '## %s\n\n```\n%s\n```\n\n' "$1" "$2"; }
      section "Most common extensions, among up to 500 files" {{ nodes.kinds.output }}
      section "Folders with the most files" {{ nodes.folders.output }}
      section "Latest commits" {{ nodes.history.output }}
      listed=$(printf %s {{ nodes.tools.output }} | tr , '\n' | cut -d '"' -f 2)
      section "Tools" "$listed"
