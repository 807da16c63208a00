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
type NewerError struct{ sign string }

func (e *NewerError) Error() string { return e.sign + "; upgrade ralph" }

func parse(line []byte) (Record, error) {
	var head envelope
	// The version comes first, since another format may give the other fields other types.
	if v := gjson.GetBytes(line, "v").Int(); v > version && json.Valid(line) {
		return Record{}, &NewerError{fmt.Sprintf("it has format %d, and this ralph reads format %d", v, version)}
	}
	if err := json.Unmarshal(line, &head); err != nil {
		return Record{}, err
	}
	r := Record{Seq: head.Seq, Time: head.Time, Event: loop.NewEvent(head.Type)}
	if r.Event == nil {
		return r, &NewerError{fmt.Sprintf("%.40q is not an event that this ralph knows", head.Type)}
	}
	return r, json.Unmarshal(line, r.Event)
}
