version: "2"

run:
  allow-parallel-runners: true

formatters:
  enable: [gofmt, goimports]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign

  exclusions:
    presets: [std-error-handling]

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB" }]
        - name: error-return
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming

    # cli → runner → loop, step → agent, gate, workspace, receipt, forge → git, sandbox → proc.
    # config, plan, prompt and text are shared vocabulary.
    depguard:
      rules:
        one-door-for-processes:
          files: [$all, "!$test", "!**/internal/proc/**", "!**/*test/*.go"]
          deny:
            - { pkg: os/exec, desc: start processes through internal/proc }
        one-program-for-temporal:
          files: [$all, "!$test", "!**/internal/temporal/**"]
          deny:
            - { pkg: go.temporal.io, desc: only internal/temporal speaks to Temporal }
        only-ralph-temporal-links-it:
          files: [$all, "!$test", "!**/cmd/ralph-temporal/**"]
          deny:
            - { pkg: github.com/ralph/ralph/internal/temporal, desc: only ralph-temporal links the SDK }
        relay:
          files: ["**/internal/relay/**", "!$test"]
          deny:
            - { pkg: github.com/ralph/ralph/internal/cli, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/runner, desc: imports point one way }
        runner:
          files: ["**/internal/runner/**", "**/internal/land/**", "**/internal/pilot/**", "!$test"]
          deny:
            - { pkg: github.com/ralph/ralph/internal/cli, desc: imports point one way }
        step:
          files: ["**/internal/step/**", "!$test"]
          deny:
            - { pkg: github.com/ralph/ralph/internal/cli, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/runner, desc: imports point one way }
        loop:
          files: ["**/internal/loop/**", "!$test"]
          deny:
            - { pkg: os, desc: loop is pure }
            - { pkg: io, desc: loop is pure }
            - { pkg: net, desc: loop is pure }
            - { pkg: math/rand, desc: loop is pure }
            - { pkg: crypto/rand, desc: loop is pure }
            - { pkg: syscall, desc: loop is pure }
            - { pkg: github.com/ralph/ralph/internal/cli, desc: loop is pure }
            - { pkg: github.com/ralph/ralph/internal/runner, desc: loop is pure }
            - { pkg: github.com/ralph/ralph/internal/step, desc: loop is pure }
            - { pkg: github.com/ralph/ralph/internal/workspace, desc: loop is pure }
            - { pkg: github.com/ralph/ralph/internal/git, desc: loop is pure }
            - { pkg: github.com/ralph/ralph/internal/sandbox, desc: loop is pure }
            - { pkg: github.com/ralph/ralph/internal/proc, desc: loop is pure }
        parts-and-vocabulary:
          files: ["**/internal/agent/**", "**/internal/gate/**", "**/internal/workspace/**", "**/internal/receipt/**", "**/internal/forge/**", "**/internal/config/**", "**/internal/plan/**", "**/internal/prompt/**", "**/internal/withhold/**", "**/internal/spec/**", "!$test"]
          deny:
            - { pkg: github.com/ralph/ralph/internal/cli, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/runner, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/loop, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/step, desc: imports point one way }
        git-and-sandbox:
          files: ["**/internal/git/**", "**/internal/sandbox/**", "!$test"]
          deny:
            - { pkg: github.com/ralph/ralph/internal/cli, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/runner, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/loop, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/step, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/agent, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/gate, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/workspace, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/receipt, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/forge, desc: imports point one way }
        proc-and-text:
          files: ["**/internal/proc/**", "**/internal/text/**", "!$test"]
          deny:
            - { pkg: github.com/ralph/ralph/internal/cli, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/runner, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/loop, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/step, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/agent, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/gate, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/workspace, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/receipt, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/forge, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/git, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/sandbox, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/config, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/plan, desc: imports point one way }
            - { pkg: github.com/ralph/ralph/internal/prompt, desc: imports point one way }

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
