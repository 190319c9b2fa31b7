  # Reading inside the workspace needs no one. A path outside it waits for a person.
  read_*file*: &read
    risk: read
    arguments: &paths
      file_path: &path
        kind: path
        within: &workspace [., @workspace]
        except_paths: &protected
          [.git, .claude, .codex, .mcp.json, stanchion.yaml, "*.rego", master.key, keyring.json]
        otherwise: hold
      path: *path
      paths: *path
      file: *path
      filename: *path
      filepath: *path
      target_file: *path
      directory: *path
      notebook_path: *path
  # The client itself describes these, and rightly tells the model what to do. Not so an MCP server.
  Read: &own_read {<<: *read, injection: &builtin {tool_description: allow}}
  Glob: {<<: *own_read, arguments: {path: *path, pattern: *path}}
  Grep: *own_read
  LS: *own_read
  grep_files: *read
  list_dir*: {risk: read, arguments: {<<: *paths, dir_path: *path}}
  list_files: *read
  search_files: *read
  view_image: *own_read

  # So does editing there. The model sees a stand-in for a secret, and the file gets the real one.
  edit_file: &edit
    risk: write
    approval: never
    reveal: ["*"]
    arguments: *paths
  # Their results are the client's own words, or lines of a file that has been read already.
  Edit: &own_edit {<<: *edit, injection: {<<: *builtin, tool_result: allow}}
  MultiEdit: *own_edit
  NotebookEdit: *own_edit
  Write: *own_edit
  create_file: *edit
  str_replace_based_edit_tool: *edit
  write_file: *edit
  apply_patch:
    <<: *edit
    injection: *builtin
    arguments:
      path: *path
      input: &patch {<<: *path, kind: patch}
      patch: *patch

  # Everyday commands run. Any other waits for a person: rm, curl, git push, pip install, ...
  bash: &shell
    risk: write
    approval: never
    arguments:
      command: &command
        kind: shell
        within: *workspace
        except_paths: *protected
        hosts: []
        otherwise: hold
        commands: [
          basename, cat, cd, cut, diff, dirname, du, echo, file, find, grep, head, jq, ls, nl,
          printf, pwd, rg, sed, sort, stat, tail, tr, tree, "true", uniq, wc, which,
          apply_patch, cp, mkdir, mv, touch,
          git add, git blame, git branch --show-current, git commit, git diff, git grep, git log,
          git ls-files, git rev-parse, git show, git status,
          # These run the project's own code, which the agent can edit.
          cargo build, cargo check, cargo test, go build, go test, go vet, make test, mypy,
          npm run build, npm run lint, npm test, pytest, python -m pytest, python3 -m pytest,
          ruff, tsc,
        ]
        except_commands: [
          cargo --config, find -delete, git --open-files-in-pager, git grep -O, "go -*exec*",
          make --eval, make -E, printf -v, rg --hostname-bin, rg --pre, sort --compress-program,
        ]
      cmd: *command
      commands: {<<: *command, kind: shell_lines}
      cwd: *path
      workdir: *path
      working_directory: *path
      env: {none_of: ["{?*}"], otherwise: hold} # any variable at all
  Bash: &own_shell {<<: *shell, injection: *builtin}
  exec_command: *own_shell
  local_shell: *shell
  run_command: *shell
  run_shell*: *shell
  shell: *shell
  shell_command: *own_shell
  write_stdin: {<<: *own_read, arguments: {chars: {one_of: ["", "\x03"], otherwise: hold}}}

  # A query that only reads runs.
  "*_sql":
    risk: write
    approval: never
    arguments:
      query: &query {kind: sql, statements: [select, describe], otherwise: hold}
      sql: *query

  # A page is fetched unasked if its URL came from you, or nothing untrusted has been read yet.
  WebFetch:
    risk: read
    destinations: [url]
    allowed_destinations: [docs.python.org]
    injection: *builtin

  # The agent's own planning, questions and subagents.
  Agent: &own {risk: read, injection: *builtin}
  AskUserQuestion: &question {<<: *own, result: trusted}
  Workflow: {<<: *own, risk: write} # a script, which policy cannot read
  BashOutput: *own
  DeferredToolPlaceholder: *own
  KillShell: *own
  ListAgents: *own
  "*PlanMode": *own
  ReportFindings: *own
  ScheduleWakeup: *own
  Skill: *own
  Task: *own
  TaskCreate: *own
  TaskGet: *own
  TaskList: *own
  TaskOutput: *own
  TaskStop: *own
  TaskUpdate: *own
  TodoWrite: *own
  ToolSearch: *own
  WebSearch: *own
  clock__curr_time: *own
  clock__sleep: *own
  collaboration__followup_task: *own
  collaboration__*_agent: *own
  collaboration__list_agents: *own
  collaboration__send_message: *own
  list_agent_models: *own
  send_message_to_user_async: *own
  tool_search: *own
  update_plan: *own
  wait: *own
  web_search: *own
  request_user_input*: *question
  # In Codex's code mode every step is a script for `exec`, and waits for a person.
  exec: {<<: *own, risk: write}
