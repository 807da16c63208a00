version: 2
project_name: ralph

before:
  hooks:
    - make manual

builds:
  - &build
    id: ralph
    binary: ralph
    main: ./cmd/ralph
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/ralph/ralph/internal/version.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: ralph-temporal
    binary: ralph-temporal
    main: ./cmd/ralph-temporal

archives:
  # With no version in its name, the latest has an address that never changes.
  - name_template: "ralph_{{ .Os }}_{{ .Arch }}"
    files:
      - LICENSE
      - README.md
      - docs
      - { src: .manual/man1, dst: man1 }
      - { src: .manual/completions, dst: completions }

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The ralph authors
    homepage: https://github.com/ralph/ralph
    license: MIT
    section: devel
    description: |-
      Run coding agents in a loop until the work is verified
      ralph runs the tests and the reviewers itself, and signs a receipt for the
      exact tree that passed.
    mtime: "{{ .CommitDate }}"
    recommends: [bubblewrap]
    overrides:
      deb:
        dependencies: ["git (>= 1:2.38)"]
      rpm:
        dependencies: ["git-core >= 2.38"]
    contents:
      - { src: .manual/man1/*, dst: /usr/share/man/man1/ }
      - { src: .manual/completions/bash/*, dst: /usr/share/bash-completion/completions/ }
      - { src: .manual/completions/fish/*, dst: /usr/share/fish/vendor_completions.d/ }
      - { src: .manual/completions/zsh/*, dst: /usr/share/zsh/vendor-completions/, packager: deb }
      - { src: .manual/completions/zsh/*, dst: /usr/share/zsh/site-functions/, packager: rpm }
      - { src: LICENSE, dst: /usr/share/doc/ralph/copyright, packager: deb }
      - { src: LICENSE, dst: /usr/share/licenses/ralph/LICENSE, type: license, packager: rpm }
      - { src: README.md, dst: /usr/share/doc/ralph/README.md }
      - { src: docs, dst: /usr/share/doc/ralph/docs, type: tree }

checksum:
  name_template: checksums.txt

release:
  github: { owner: ralph, name: ralph }
  draft: true
