// Package journal owns a run's only state: an append-only file of events, one
// JSON object per line, with the lock that makes one process its writer.
package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/ralph/ralph/internal/loop"
)

// version is the journal's format.
const version = 1

// Record is an event as the journal holds it.
type Record struct {
	Seq   int
	Time  time.Time
	Event loop.Event
}

type envelope struct {
	Type    string    `json:"type"`
	Version int       `json:"v"`
	Seq     int       `json:"seq"`
	Time    time.Time `json:"time"`
}

// Line returns the record as one line: the envelope's fields, then the event's.
func (r Record) Line() ([]byte, error) {
	head, err := json.Marshal(envelope{Type: r.Event.Type(), Version: version, Seq: r.Seq, Time: r.Time.UTC()})
	if err != nil {
		return nil, err
	}
	var body bytes.Buffer
	enc := json.NewEncoder(&body)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(r.Event); err != nil {
		return nil, err
	}
	head[len(head)-1] = ','
	return append(head, body.Bytes()[1:]...), nil
}

// NewerError reports a journal that a later version of ralph wrote.
type NewerError struct{ Version int }

func (e *NewerError) Error() string {
	return fmt.Sprintf("it has format %d, and this ralph reads format %d; upgrade ralph", e.Version, version)
}

func parse(line []byte) (Record, error) {
	var head envelope
	if err := json.Unmarshal(line, &head); err != nil {
		return Record{}, err
	}
	if head.Version > version {
		return Record{}, &NewerError{Version: head.Version}
	}
	r := Record{Seq: head.Seq, Time: head.Time, Event: loop.NewEvent(head.Type)}
	if r.Event == nil {
		return r, fmt.Errorf("%q is not an event", head.Type)
	}
	return r, json.Unmarshal(line, r.Event)
}
