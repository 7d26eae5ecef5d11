name: Dependency update
about: >-
  If a repo's gates pass, asks for a pull request that updates its dependencies. To run it nightly, give it
  a schedule, such as 0 3 * * *, with the repo as its input.
inputs:
  - {name: repo, about: The repo to update.}
nodes:
  - {id: start, kind: input}
  - id: gates
    kind: action
    label: Run the gates
    action: run_gates
    arguments: {repo: {kind: ref, path: inputs.repo}}
  - id: green
    kind: condition
    label: Do they pass?
    test: {left: {kind: ref, path: gates.passed}, operator: is_true}
  - id: update
    kind: action
    label: Update dependencies
    action: request_change
    arguments:
      repo: {kind: ref, path: inputs.repo}
      text:
        kind: template
        text: >-
          Update the dependencies to their latest minor and patch releases, with the repo's own package
          manager. Leave major versions as they are, and list them in your summary.
  - id: result
    kind: return
    value: {kind: ref, path: update.text}
  - id: red
    kind: fail
    message:
      kind: template
      text: The gates of {{inputs.repo}} already fail on {{gates.commit}}. Mend them before updating.
edges:
  - {source: start, target: gates}
  - {source: gates, target: green}
  - {source: green, port: "true", target: update}
  - {source: green, port: "false", target: red}
  - {source: update, target: result}
zh:
  name: 更新依赖
  about: 仓库的门禁通过后，请求一个更新依赖的 PR。想每晚运行，就给它加上定时（如 0 3 * * *），并以仓库名作为输入。
  inputs: {repo: 要更新的仓库。}
  labels: {gates: 运行门禁, green: 通过了吗？, update: 更新依赖}
