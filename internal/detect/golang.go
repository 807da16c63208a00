package detect

import "strings"

func inGoWorkspace(f folder) bool {
	root, found := f.above("go.work")
	if !found {
		return false
	}
	for word := range strings.FieldsSeq(root.text("go.work")) {
		if joinPath(root.dir, strings.Trim(word, `"()`)) == f.dir {
			return true
		}
	}
	return false
}

func goRecipe(f folder) recipe {
	r := recipe{needs: "go"}
	packages := "./..."
	if f.has("go.work") {
		packages = "$(go list -m -f '{{.Path}}/...')"
	}
	for _, formatter := range []string{"gofumpt", "goimports", "gofmt"} {
		if f.declares(formatter, "") {
			// These exit 0 whatever they find, so the check fails if they print anything.
			list := formatter + " -l" + f.ciFlags(formatter, "-s") + " . 2>&1"
			r.addTool(formatKind, formatter, "! "+list+" | grep -Ev '(^|/)(vendor|testdata|node_modules)/'")
			break
		}
	}
	_, configured := f.nearest(".golangci.yml .golangci.yaml .golangci.toml .golangci.json")
	if configured || f.declares("golangci-lint", "") {
		folders := "./..."
		if f.has("go.work") {
			folders = "$(go list -m -f '{{.Dir}}/...')"
		}
		r.addTool(lintKind, "golangci-lint", "golangci-lint run "+folders)
	}
	if f.declares("go vet", "") {
		r.checks = append(r.checks, check{kind: lintKind, name: "vet", run: "go vet " + packages})
	}
	if f.declares("staticcheck", "staticcheck.conf") {
		r.addTool(lintKind, "staticcheck", "staticcheck "+packages)
	}
	r.add(testKind, "go test "+packages)
	return r
}
