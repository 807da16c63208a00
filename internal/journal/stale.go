package journal

import (
	"os"
	"path/filepath"
	"time"

	"github.com/ralph/ralph/internal/loop"
)

// DropStale removes from the inbox the steering that was meant for an earlier
// process than the one born at the given time, which holds the lock. What a
// person told the agents stays, unless the journal has it already.
func (r Run) DropStale(born time.Time) error {
	entries, _ := os.ReadDir(r.inbox()) // Receive reports an inbox that cannot be read
	for _, entry := range entries {
		path := filepath.Join(r.inbox(), entry.Name())
		line, _ := os.ReadFile(path)
		sent, err := parse(line)
		e, steering := sent.Event.(*loop.Steered)
		if err != nil || !steering || filepath.Ext(path) != ".json" {
			continue
		}
		stale := sent.Time.Before(born) || sent.Time.After(time.Now()) // the clock was set back
		if e.Steering == loop.Tell {
			stale = false
			if _, err := r.Read(func(record Record, _ *loop.State) {
				stale = stale || record.Holds(e) && !record.Time.Before(sent.Time)
			}); err != nil {
				return err
			}
		}
		if stale {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// Holds reports whether the record is of this steering.
func (r Record) Holds(e *loop.Steered) bool {
	held, ok := r.Event.(*loop.Steered)
	return ok && *held == *e
}
