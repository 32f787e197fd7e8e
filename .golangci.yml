version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    depguard:
      # The layers of docs/architecture.md, from the top down. An upper layer lists what it may
      # not import, and a lower one what it may. Tests may import any layer.
      rules:
        command:
          list-mode: lax
          files: ["**/internal/command/**", "!$test"]
          deny:
            - {pkg: github.com/spf13/cobra, desc: "a command has no flags of its own; those are in cmd"}
            - {pkg: github.com/spf13/pflag, desc: "a command has no flags of its own; those are in cmd"}
            - {pkg: example.com/mq/cmd, desc: "a command has no flags of its own; those are in cmd"}
        # A command that has packages of its own needs a rule like the next two.
        between-commands:
          list-mode: lax
          files: ["**/internal/command/**", "!**/internal/command/admin/**", "!**/internal/command/serve/**", "!**/internal/command/sub/**", "!**/internal/command/tree/**", "!$test"]
          deny:
            - {pkg: example.com/mq/internal/command/, desc: "no command imports another; move what they share to a lower layer"}
        command-admin:
          list-mode: lax
          files: ["**/internal/command/admin/**", "!$test"]
          allow:
            - example.com/mq/internal/command/admin
          deny:
            - {pkg: example.com/mq/internal/command/, desc: "no command imports another"}
        command-serve:
          list-mode: lax
          files: ["**/internal/command/serve/**", "!$test"]
          allow:
            - example.com/mq/internal/command/serve/
          deny:
            - {pkg: example.com/mq/internal/command/, desc: "no command imports another"}
        command-sub:
          list-mode: lax
          files: ["**/internal/command/sub/**", "!$test"]
          allow:
            - example.com/mq/internal/command/sub/
          deny:
            - {pkg: example.com/mq/internal/command/, desc: "no command imports another"}
        command-tree:
          list-mode: lax
          files: ["**/internal/command/tree/**", "!$test"]
          allow:
            - example.com/mq/internal/command/tree/
          deny:
            - {pkg: example.com/mq/internal/command/, desc: "no command imports another"}
        consume-and-lint:
          list-mode: lax
          files: ["**/internal/consume/**", "**/internal/lint/**", "!$test"]
          deny:
            - {pkg: example.com/mq/cmd, desc: "imports point down; see docs/architecture.md"}
            - {pkg: example.com/mq/internal/command/, desc: "imports point down; see docs/architecture.md"}
        connect:
          list-mode: lax
          files: ["**/internal/connect/**", "!$test"]
          deny:
            - {pkg: example.com/mq/cmd, desc: "imports point down; see docs/architecture.md"}
            - {pkg: example.com/mq/internal/command/, desc: "imports point down; see docs/architecture.md"}
            - {pkg: example.com/mq/internal/consume, desc: "imports point down; see docs/architecture.md"}
            - {pkg: example.com/mq/internal/lint, desc: "imports point down; see docs/architecture.md"}
        payload-and-access:
          list-mode: lax
          files: ["**/internal/payload/**", "**/internal/access/**", "!$test"]
          deny:
            - {pkg: example.com/mq/cmd, desc: "imports point down; see docs/architecture.md"}
            - {pkg: example.com/mq/internal/command/, desc: "imports point down; see docs/architecture.md"}
            - {pkg: example.com/mq/internal/consume, desc: "imports point down; see docs/architecture.md"}
            - {pkg: example.com/mq/internal/lint, desc: "imports point down; see docs/architecture.md"}
            - {pkg: example.com/mq/internal/connect/, desc: "imports point down; see docs/architecture.md"}
        client:
          list-mode: lax
          files: ["**/pkg/client/**", "!$test"]
          allow:
            - example.com/mq/internal/mqtt/
            - example.com/mq/internal/net/
            - example.com/mq/internal/text/
            - example.com/mq/internal/process/
            - example.com/mq/internal/ui
            - example.com/mq/pkg/match
          deny:
            - {pkg: example.com/mq/, desc: "imports point down; see docs/architecture.md"}
        embedbroker:
          list-mode: lax
          files: ["**/pkg/embedbroker/**", "!$test"]
          allow:
            - example.com/mq/internal/broker/
            - example.com/mq/internal/store
            - example.com/mq/internal/mqtt/
            - example.com/mq/internal/net/
            - example.com/mq/internal/text/
            - example.com/mq/internal/process/
            - example.com/mq/internal/ui
            - example.com/mq/pkg/match
          deny:
            - {pkg: example.com/mq/, desc: "imports point down; see docs/architecture.md"}
        broker:
          list-mode: lax
          files: ["**/internal/broker/**", "!$test"]
          allow:
            - example.com/mq/internal/broker/
            - example.com/mq/internal/store
            - example.com/mq/internal/mqtt/
            - example.com/mq/internal/net/
            - example.com/mq/internal/text/
            - example.com/mq/internal/process/
            - example.com/mq/internal/ui
            - example.com/mq/pkg/match
          deny:
            - {pkg: example.com/mq/, desc: "imports point down; see docs/architecture.md"}
        store:
          list-mode: lax
          files: ["**/internal/store/**", "!$test"]
          allow:
            - example.com/mq/internal/store
          deny:
            - {pkg: example.com/mq/, desc: "storage knows nothing of the rest of mq"}
        mqtt:
          list-mode: lax
          files: ["**/internal/mqtt/**", "!$test"]
          allow:
            - example.com/mq/internal/mqtt/
            - example.com/mq/internal/net/
            - example.com/mq/internal/text/
            - example.com/mq/internal/process/
            - example.com/mq/internal/ui
            - example.com/mq/pkg/match
          deny:
            - {pkg: example.com/mq/, desc: "imports point down; see docs/architecture.md"}
        net-text-and-process:
          list-mode: lax
          files: ["**/internal/net/**", "**/internal/text/**", "**/internal/process/**", "!$test"]
          allow:
            - example.com/mq/internal/net/
            - example.com/mq/internal/text/
            - example.com/mq/internal/process/
            - example.com/mq/internal/ui
            - example.com/mq/pkg/match
          deny:
            - {pkg: example.com/mq/, desc: "imports point down; see docs/architecture.md"}
        ui:
          list-mode: lax
          files: ["**/internal/ui/**", "!$test"]
          allow:
            - example.com/mq/internal/ui
            - example.com/mq/pkg/match
          deny:
            - {pkg: example.com/mq/, desc: "ui is a leaf"}
        match:
          list-mode: strict
          files: ["**/pkg/match/**", "!$test"]
          allow:
            - $gostd

        # What only one place may import.
        broker-parts:
          list-mode: lax
          files: ["$all", "!**/pkg/embedbroker/**", "!**/internal/broker/**", "!$test"]
          deny:
            - {pkg: example.com/mq/internal/broker/, desc: "use pkg/embedbroker"}
        records:
          list-mode: lax
          files: ["$all", "!**/pkg/embedbroker/storage.go", "!**/internal/broker/journal/**", "!**/internal/store/**", "!$test"]
          deny:
            - {pkg: example.com/mq/internal/store, desc: "only the journal knows of records"}
        lint-readers:
          list-mode: lax
          files: ["**/internal/lint/reader/**", "!$test"]
          deny:
            - {pkg: example.com/mq/internal/lint/rules, desc: "a reader judges nothing"}
        paho:
          list-mode: lax
          files: ["$all", "!**/internal/mqtt/pahoconn/**", "!$test"]
          deny:
            - {pkg: github.com/eclipse/paho.golang, desc: "only internal/mqtt/pahoconn imports paho"}
        terminals:
          list-mode: lax
          files: ["$all", "!**/internal/ui/**", "!$test"]
          deny:
            - {pkg: github.com/mattn/go-isatty, desc: "ask internal/ui"}
    errcheck:
      exclude-functions:
        # A bufio.Writer keeps its first error, and Flush is always checked.
        - (*bufio.Writer).Write
        - (*bufio.Writer).WriteByte
        - (*bufio.Writer).WriteString
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
