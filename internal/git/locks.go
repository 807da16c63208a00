package git

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// BreakLocks removes the locks that a crash of the machine has left on the refs
// at or below the names. No other process may be writing those refs.
func (r *Repo) BreakLocks(names ...string) error {
	var problems []error
	for _, name := range names {
		path := filepath.Join(r.CommonDir, name)
		problems = append(problems, os.RemoveAll(path+".lock"))
		below, _ := os.ReadDir(path) // most refs are not folders
		for _, entry := range below {
			if strings.HasSuffix(entry.Name(), ".lock") {
				problems = append(problems, os.Remove(filepath.Join(path, entry.Name())))
			}
		}
	}
	return errors.Join(problems...)
}
