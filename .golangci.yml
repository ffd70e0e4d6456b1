version: "2"

run:
  timeout: 20m

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - nilerr
    - nolintlint
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      # Closing what was only read loses nothing, nor does scratch that stays. Writers check both themselves.
      exclude-functions:
        - os.Remove
        - os.RemoveAll
        - (*os.File).Close
        - (*os.Root).Close
        - (*database/sql.Rows).Close
        - (*database/sql.Stmt).Close
        - (*github.com/go-git/go-git/v5/plumbing/format/objfile.Reader).Close
        - (*github.com/gofrs/flock.Flock).Close
        - (*github.com/fsnotify/fsnotify.Watcher).Close
    staticcheck:
      # The defaults, less QF1008: naming an embedded field says where a method comes from.
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1008]
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    # Each layer imports only those beneath it; docs/architecture.md has the picture.
    depguard:
      rules:
        events:
          files: ["${base-path}/events/**"]
          list-mode: lax
          deny:
            - { pkg: spiral/, desc: events is the lowest layer }
          allow: [spiral/events]
        events-do-no-io:
          files: ["${base-path}/events/**", "!$test"]
          deny:
            - { pkg: os, desc: events does no I/O }
            - { pkg: net/http, desc: events does no I/O }
            - { pkg: database, desc: events does no I/O }
        store:
          files: ["${base-path}/store/**"]
          list-mode: lax
          deny:
            - { pkg: spiral/, desc: store stands only on events }
          allow: [spiral/events, spiral/store]
        gateway:
          files: ["${base-path}/gateway/**"]
          list-mode: lax
          deny:
            - { pkg: spiral/, desc: gateway stands only on store and events }
          allow: [spiral/events, spiral/store, spiral/gateway]
        rules-are-pure:
          files: ["${base-path}/gateway/rules/**", "!$test"]
          deny:
            - { pkg: spiral/store, desc: rules read only a state and a candidate }
            - { pkg: time, desc: rules read no clock }
            - { pkg: os, desc: rules do no I/O }
        harness:
          files: ["${base-path}/harness/**"]
          list-mode: lax
          deny:
            - { pkg: spiral/, desc: "harness knows nothing of render, hooks, templates or cmd" }
          allow: [spiral/events, spiral/store, spiral/gateway, spiral/harness]
        engine-knows-no-items:
          files: ["${base-path}/harness/*.go", "${base-path}/harness/{prompt,runner,distributed,temporal}/**", "!$test"]
          deny:
            - { pkg: spiral/harness/items, desc: &handler "the engine reaches work items only through harness.Handler" }
            - { pkg: spiral/events/work, desc: *handler }
            - { pkg: spiral/gateway/codebase, desc: *handler }
            - { pkg: spiral/store/code, desc: *handler }
        render:
          files: ["${base-path}/render/**"]
          list-mode: lax
          deny:
            - { pkg: spiral/, desc: "render knows nothing of harness, hooks, templates or cmd" }
          allow: [spiral/events, spiral/store, spiral/gateway, spiral/render]
        hooks:
          files: ["${base-path}/hooks/**"]
          list-mode: lax
          deny:
            - { pkg: spiral/, desc: "hooks knows nothing of harness, render, templates or cmd" }
          allow: [spiral/events, spiral/store, spiral/gateway, spiral/hooks]
        large-sdks:
          files: ["$all", "!$test", "!${base-path}/cmd/spiral/**", "!${base-path}/cmd/bench/**", "!${base-path}/**/*test/**"]
          deny:
            - { pkg: spiral/gateway/providers/anthropic, desc: &wired "it holds a large SDK, so cmd/spiral hands it in" }
            - { pkg: spiral/gateway/providers/openai, desc: *wired }
            - { pkg: spiral/gateway/providers/gemini, desc: *wired }
            - { pkg: spiral/gateway/mcpclient, desc: *wired }
            - { pkg: spiral/harness/mcp, desc: *wired }
            - { pkg: spiral/harness/telemetry, desc: *wired }
            - { pkg: spiral/harness/temporal, desc: *wired }
            - { pkg: spiral/store/forge/git, desc: *wired }
        templates:
          files: ["${base-path}/templates/**"]
          deny:
            - { pkg: spiral/cmd, desc: only cmd stands above templates }
        registered-templates:
          files: ["${base-path}/templates/*.go", "${base-path}/cmd/internal/**", "!$test"]
          deny:
            - { pkg: spiral/templates/, desc: cmd/spiral/registry registers each template }
        child-processes:
          files: ["$all", "!$test", "!${base-path}/store/proc/**", "!${base-path}/store/git/**", "!${base-path}/cmd/bench/**"]
          deny:
            - { pkg: os/exec, desc: store/proc starts every child process }
