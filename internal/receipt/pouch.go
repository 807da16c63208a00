package receipt

import (
	"context"
	"errors"
	"io/fs"

	"github.com/ralph/ralph/internal/gate"
	"github.com/ralph/ralph/internal/git"
	"github.com/ralph/ralph/internal/oid"
	"github.com/ralph/ralph/internal/version"
)

// Keeper signs receipts, and finds those that answer a question: a Store, or a Pouch.
type Keeper interface {
	Put(context.Context, Receipt) (path string, err error)
	Find(gate.Question) (*Receipt, error)
}

// Pouch is the receipts of one step on a machine that does not write the run's ref.
type Pouch struct {
	Repo *git.Repo
	Run  string
	Key  *Key
	// Known is the commit of the run's receipts so far, if it has any, and Trusted those whose receipts count.
	Known   oid.Commit
	Trusted []Signer
	// Files takes the new receipts and their signatures, by their paths in the ref.
	Files map[string][]byte
}

// Put implements Keeper.
func (p *Pouch) Put(_ context.Context, r Receipt) (string, error) {
	return seal(p.Key, p.Run, r, p.Files)
}

// Find implements Keeper.
func (p *Pouch) Find(q gate.Question) (*Receipt, error) {
	if p.Known == "" {
		return nil, nil
	}
	return find(p.Repo, string(p.Known), q, p.Trusted)
}

// seal adds a run's receipt and its signature to files, and returns its path.
func seal(key *Key, run string, r Receipt, files map[string][]byte) (path string, err error) {
	r.Run, path = run, Path(r.Question)
	if files[path], err = r.encode(); err == nil {
		files[path+".sig"], err = key.sign(files[path])
	}
	return path, err
}

// find returns the receipt in ref that answers a question, if one of the signers signed it.
func find(repo *git.Repo, ref string, q gate.Question, signers []Signer) (*Receipt, error) {
	r, err := load(repo, ref, Path(q), signers)
	if _, invalid := errors.AsType[*InvalidError](err); invalid && !errors.Is(err, version.ErrNewer) || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil || r.ID() != q.ID() {
		return nil, err
	}
	return &r.Receipt, nil
}
