- id: countersign-lint
  name: countersign lint
  description: Find errors in policies, and rules that don't do what they say.
  entry: countersign lint
  language: rust
  files: ^policies/.*\.json$
  pass_filenames: false
- id: countersign-test
  name: countersign test
  description: Run each policy's test cases.
  entry: countersign test
  language: rust
  files: ^policies/.*\.json$
  pass_filenames: false
- id: countersign-verify
  name: countersign verify
  description: Check the governance log, and that each policy is approved or proposed.
  entry: countersign verify --allow-pending
  language: rust
  files: ^(policies|\.countersign)/
  pass_filenames: false
