- id: mq-lint
  name: mq lint
  description: Find MQTT topic mistakes in source code, configuration, scripts, ACLs and docs
  language: golang
  entry: mq lint
  # A change to one file can break another, as a publisher can its subscriber, so every run reads the whole repository.
  pass_filenames: false
  always_run: true
