// Package journal owns a run's only state: an append-only file of events, one
// JSON object per line, with the lock that makes one process its writer.
package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ralph/ralph/internal/loop"
	"github.com/ralph/ralph/internal/version"
)

// format is the version of the journal, and of all else in a run's folder.
const format = 1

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
	head, err := json.Marshal(envelope{Type: r.Event.Type(), Version: format, Seq: r.Seq, Time: r.Time.UTC()})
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

func parse(line []byte) (Record, error) {
	var head envelope
	// The version comes first, since another format may give the other fields other types.
	if err := version.Check(int(gjson.GetBytes(line, "v").Int()), format); err != nil && json.Valid(line) {
		return Record{}, err
	}
	if err := json.Unmarshal(line, &head); err != nil {
		return Record{}, err
	}
	r := Record{Seq: head.Seq, Time: head.Time, Event: loop.NewEvent(head.Type)}
	if r.Event == nil {
		return r, fmt.Errorf("%.40q is not an event that this ralph knows; %w", head.Type, version.ErrNewer)
	}
	return r, json.Unmarshal(line, r.Event)
}
