name: Release notes
about: Drafts release notes from a list of changes, and redrafts them until a person approves, up to 3 times.
inputs:
  - {name: changes, about: Commit subjects or pull request titles.}
  - {name: audience, default: users, about: Who will read the notes.}
nodes:
  - {id: start, kind: input}
  - id: rounds
    kind: repeat
    label: Until approved
    maxIterations: 3
    until: {left: {kind: ref, path: check.approved}, operator: is_true}
  - id: draft
    kind: inference
    label: Draft the notes
    system:
      kind: template
      text: >-
        Write short release notes in Markdown for {{inputs.audience}}, under Added, Changed and Fixed.
        Say only what the changes say, and leave out those that these readers won't notice.
        If there is an earlier draft, improve it as the feedback asks.
    prompt:
      kind: template
      text: "Changes:\n{{inputs.changes}}\n\nEarlier draft:\n{{draft.text}}\n\nFeedback:\n{{check.comment}}"
      fallbacks: {draft.text: None., check.comment: None.}
  - id: check
    kind: review
    label: Approve the notes
    message: {kind: ref, path: draft.text}
  - id: agreed
    kind: condition
    label: Approved?
    test: {left: {kind: ref, path: check.approved}, operator: is_true}
  - id: notes
    kind: return
    value: {kind: ref, path: draft.text}
  - id: give-up
    kind: fail
    message: {kind: template, text: Three drafts were rejected. Run it again with clearer changes.}
edges:
  - {source: start, target: rounds}
  - {source: rounds, port: body, target: draft}
  - {source: draft, target: check}
  - {source: check, port: approved, target: rounds}
  - {source: check, port: rejected, target: rounds}
  - {source: rounds, port: done, target: agreed}
  - {source: agreed, port: "true", target: notes}
  - {source: agreed, port: "false", target: give-up}
zh:
  name: 发布说明
  about: 根据变更列表起草发布说明，并按意见修改到有人同意为止，最多 3 稿。
  inputs: {changes: 提交的标题或 PR 的标题。, audience: 发布说明的读者。}
  labels: {rounds: 直到同意, draft: 起草说明, check: 审核说明, agreed: 同意了吗？}
