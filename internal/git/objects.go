package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/ralph/ralph/internal/oid"
)

// objectReader is one long-lived `git cat-file`, which saves a process for
// every object that ralph looks at.
type objectReader struct {
	mu      sync.Mutex
	ask     *os.File
	answers *bufio.Reader
	ended   chan error
}

// maxRead bounds the objects that are read into memory.
const maxRead = 64 << 20

func (o *objectReader) start(r *Repo) error {
	stdin, ask, err := os.Pipe()
	if err != nil {
		return err
	}
	answers, stdout := io.Pipe()
	ended := make(chan error, 1)
	o.ask, o.answers, o.ended = ask, bufio.NewReader(answers), ended
	go func() {
		// It serves many calls, so it ends with its input and not with a context.
		_, err := r.do(context.Background(), call{args: []string{"cat-file", "--batch-command"}, stdin: stdin, stdout: stdout})
		_ = stdout.CloseWithError(err)
		ended <- errors.Join(err, stdin.Close())
	}()
	return nil
}

func (o *objectReader) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stop()
}

func (o *objectReader) stop() {
	if o.ask != nil {
		_ = o.ask.Close()
		_, _ = io.Copy(io.Discard, o.answers)
		<-o.ended
		o.ask = nil
	}
}

type object struct {
	hash, kind string
	size       int64
	data       []byte
}

// object looks name up, with its data for the verb "contents".
func (r *Repo) object(verb, name string) (object, error) {
	missing := fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	if name == "" || strings.ContainsAny(name, "\r\n\x00") {
		return object{}, missing
	}
	o := &r.objects
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ask == nil {
		if err := o.start(r); err != nil {
			return object{}, err
		}
	}
	_, _ = fmt.Fprintf(o.ask, "%s %s\n", verb, name) // a failure shows in the read
	header, err := o.answers.ReadString('\n')
	if err == nil && (strings.HasSuffix(header, " missing\n") || strings.HasSuffix(header, " ambiguous\n") || strings.HasSuffix(header, " submodule\n")) {
		return object{}, missing
	}
	var obj object
	if err == nil {
		_, err = fmt.Sscan(header, &obj.hash, &obj.kind, &obj.size)
	}
	if err == nil && verb == "contents" {
		if obj.size > maxRead {
			err = fmt.Errorf("it is larger than %d MB", maxRead>>20)
		} else {
			obj.data = make([]byte, obj.size+1)
			_, err = io.ReadFull(o.answers, obj.data)
			obj.data = obj.data[:obj.size]
		}
	}
	if err != nil {
		o.stop()
		return object{}, fmt.Errorf("read %s: %w", name, err)
	}
	return obj, nil
}

// Resolve returns the commit that name stands for, or a zero Rev if there is none.
func (r *Repo) Resolve(name string) (oid.Rev, error) {
	obj, err := r.object("contents", name+"^{commit}")
	if errors.Is(err, fs.ErrNotExist) {
		return oid.Rev{}, nil
	}
	tree, _, _ := strings.Cut(strings.TrimPrefix(string(obj.data), "tree "), "\n")
	return oid.Rev{Commit: oid.Commit(obj.hash), Tree: oid.Tree(tree)}, err
}

// ReadFile returns a file of tree, or fs.ErrNotExist.
func (r *Repo) ReadFile(tree oid.Tree, path string) ([]byte, error) {
	if !fs.ValidPath(path) {
		return nil, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	}
	return r.ReadBlob(string(tree) + ":" + path)
}

// Files returns ReadFile for one tree.
func (r *Repo) Files(tree oid.Tree) func(path string) ([]byte, error) {
	return func(path string) ([]byte, error) { return r.ReadFile(tree, path) }
}

// ReadBlob returns the contents of a file by its hash, or fs.ErrNotExist.
func (r *Repo) ReadBlob(hash string) ([]byte, error) {
	obj, err := r.object("contents", hash)
	if err == nil && obj.kind != "blob" {
		return nil, fmt.Errorf("%s: %w", hash, fs.ErrNotExist)
	}
	return obj.data, err
}

// BlobSize returns the size of a file by its hash.
func (r *Repo) BlobSize(hash string) (int64, error) {
	obj, err := r.object("info", hash)
	return obj.size, err
}

// BlobHash returns the hash of a file of tree, or "" if there is none.
func (r *Repo) BlobHash(tree oid.Tree, path string) string {
	obj, _ := r.object("info", string(tree)+":"+path)
	return obj.hash
}

// WriteBlob stores data and returns its hash.
func (r *Repo) WriteBlob(ctx context.Context, data []byte) (string, error) {
	return r.do(ctx, call{args: []string{"hash-object", "-w", "--stdin"}, stdin: strings.NewReader(string(data))})
}
