package step

import (
	"context"

	"github.com/ralph/ralph/internal/gate/rules"
	"github.com/ralph/ralph/internal/oid"
)

// leakedSecrets finds the user's own secrets in a change. A value that the
// repository holds already, such as a test database's password, is none.
func (j *job) leakedSecrets(ctx context.Context, parent oid.Tree, files []rules.File) ([]rules.Violation, error) {
	isPublic := func(value string) (bool, error) { return j.Repo.HasText(ctx, parent, value) }
	return rules.KnownSecrets(files, j.Secrets.Values(), isPublic)
}
