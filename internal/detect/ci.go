package detect

import "slices"

const ciPatterns = `.github/workflows/*.yml .github/workflows/*.yaml .gitlab-ci.yml .circleci/config.yml .travis.yml`

// CIFiles lists the files that configure a repository's CI.
func CIFiles(t Tree) []string {
	return slices.DeleteFunc(slices.Clone(t.Paths), func(file string) bool { return !matches(ciPatterns, file) })
}
