package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/ralph/ralph/internal/disk"
	"github.com/ralph/ralph/internal/loop"
	"github.com/ralph/ralph/internal/version"
)

// The inbox is how another process gets an event to a live run's writer.

func (r Run) inbox() string { return filepath.Join(r.Dir, "inbox") }

// Send leaves an event in the inbox.
func (r Run) Send(at time.Time, e loop.Event) error {
	line, err := Record{Time: at, Event: e}.Line()
	if err != nil {
		return err
	}
	return disk.WriteFile(filepath.Join(r.inbox(), fmt.Sprintf("%020d-%d.json", at.UnixNano(), os.Getpid())), line)
}

// Receive hands over the events in the inbox, oldest first, and removes each
// that take has dealt with. One from a later ralph is left for such a one.
func (r Run) Receive(take func(loop.Event) error) error {
	entries, err := os.ReadDir(r.inbox())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(r.inbox(), entry.Name())
		if filepath.Ext(path) != ".json" {
			continue
		}
		line, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		record, unreadable := parse(line)
		if errors.Is(unreadable, version.ErrNewer) {
			continue
		}
		if unreadable == nil {
			if err := take(record.Event); err != nil {
				return err
			}
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

// CheckInbox refuses an inbox that holds an event from a later ralph.
func (r Run) CheckInbox() error {
	entries, _ := os.ReadDir(r.inbox()) // Receive reports an inbox that cannot be read
	for _, entry := range entries {
		path := filepath.Join(r.inbox(), entry.Name())
		line, _ := os.ReadFile(path)
		if _, err := parse(line); errors.Is(err, version.ErrNewer) && filepath.Ext(path) == ".json" {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}
