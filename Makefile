export CGO_ENABLED := 0

.PHONY: test quick lint tools

# Everything: fetches the pinned tools, lints, vets, and runs every test.
test: tools lint
	go test -timeout 30m ./...

# For daily work: no downloads, and no tests that need the pinned tools.
quick:
	go test -short ./...

lint:
	@tools/install lint
	.tools/bin/golangci-lint run
	.tools/bin/tsc --project internal/report/web
	go vet ./...
	GOOS=darwin go vet ./...
	GOOS=windows go build ./...

tools:
	@tools/install lint
	@tools/install test
