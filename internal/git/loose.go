package git

import (
	"bufio"
	"cmp"
	"compress/zlib"
	"crypto/sha1" //nolint:gosec // the name of an object is git's choice
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"
)

// batch is new objects on their way into the repository, as the loose files
// of gitformat-loose(5). A receipt is six objects that name each other, and
// git would wait for the disk after each in turn.
type batch struct {
	repo    *Repo
	objects map[string][]byte // by hash, each with its header
}

func (r *Repo) newBatch() batch { return batch{repo: r, objects: map[string][]byte{}} }

// write stores one object and returns its hash.
func (r *Repo) write(kind string, data []byte) (string, error) {
	b := r.newBatch()
	hash := b.add(kind, data)
	return hash, b.store()
}

// add returns the hash that an object will have.
func (b batch) add(kind string, data []byte) string {
	object := append(fmt.Appendf(nil, "%s %d\x00", kind, len(data)), data...)
	sum := sha256.New()
	if b.repo.objectFormat == "sha1" {
		sum = sha1.New() //nolint:gosec // as above
	}
	sum.Write(object)
	hash := hex.EncodeToString(sum.Sum(nil))
	b.objects[hash] = object
	return hash
}

// store returns when all of the objects are on the disk.
func (b batch) store() error {
	dir := cmp.Or(b.repo.rehearsal, filepath.Join(b.repo.CommonDir, "objects"))
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	var writes errgroup.Group
	for hash, object := range b.objects {
		writes.Go(func() error { return storeLoose(filepath.Join(dir, hash[:2], hash[2:]), object, info.Mode()) })
	}
	return writes.Wait()
}

// A compressor takes a megabyte to make.
var compressor struct {
	sync.Mutex
	*zlib.Writer
}

// storeLoose gives what it makes the mode of the objects' folder, which is how
// a repository that a group shares stays so.
func storeLoose(path string, object []byte, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	if os.Mkdir(dir, mode.Perm()) == nil {
		_ = os.Chmod(dir, mode) // not every file system has modes
	}
	f, err := os.CreateTemp(dir, "tmp_obj_") // a name that `git gc` clears away after a crash
	if err != nil {
		return err
	}
	_ = f.Chmod(mode & 0o444)
	if err = errors.Join(compress(f, object), f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

func compress(f *os.File, data []byte) error {
	compressor.Lock()
	defer compressor.Unlock()
	if compressor.Writer == nil {
		compressor.Writer, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed) // the level is valid
	}
	out := bufio.NewWriter(f)
	compressor.Reset(out)
	_, err := compressor.Write(data)
	return cmp.Or(err, compressor.Close(), out.Flush())
}
