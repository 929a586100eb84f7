# goreleaser release --clean builds the archives in dist/. See docs/release.md.
version: 2
project_name: draftsnap

builds:
  - main: ./cmd/draftsnap
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    tags: [disable_grpc_modules]
    ldflags: ["-s -w -X main.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]

archives:
  - name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    format_overrides:
      - goos: windows
        formats: [zip]
    # Each pattern names a kind of file, so that a token or a Terraform state
    # left in the checkout is never packed.
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs/**.{md,png}
      # What deploys the function.
      - deploy.sh
      - deploy/*.{sh,py}
      - deploy/lifecycle.json
      - deploy/alerts/{draft-matched,run-incomplete,scheduled-attempt-failed}.json
      - deploy/terraform/*.tf
      - deploy/terraform/example/main.tf
      # Its code, which Google builds. .gcloudignore picks from it.
      - .gcloudignore
      - go.mod
      - go.sum
      - "*.go"
      - export/**.go
      - internal/**.go

checksum:
  name_template: checksums.txt

# Nothing is published: upload dist/ wherever your users can reach it.
release:
  disable: true
changelog:
  disable: true
