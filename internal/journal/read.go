package journal

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/ralph/ralph/internal/loop"
	"github.com/ralph/ralph/internal/version"
)

// Replay is a journal folded into its state.
type Replay struct {
	State *loop.State
	// Torn says that the file ends in part of a line, as a crash can leave it.
	Torn bool

	seq  int
	size int64 // of the whole lines
}

// Read replays a run's journal. If visit is not nil, it sees each record with
// the state that follows it. A run with no journal has a state with no Plan.
func (r Run) Read(visit func(Record, *loop.State)) (*Replay, error) {
	replay := &Replay{State: &loop.State{}}
	f, err := os.Open(r.journalPath())
	if errors.Is(err, fs.ErrNotExist) {
		return replay, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()

	done := make(chan struct{})
	defer close(done)
	for lines := readAhead(f, done); ; {
		batch := <-lines
		for _, l := range batch.lines {
			_, notJSON := errors.AsType[*json.SyntaxError](l.err)
			switch err := replay.fold(l); {
			case errors.Is(err, version.ErrNewer):
				return nil, fmt.Errorf("%s: %w", r.journalPath(), err)
			case notJSON && l.last:
				replay.Torn = true
				return replay, nil
			case err != nil:
				return nil, fmt.Errorf("%s:%d is damaged: %w; `ralph clean %s` removes the journal, and the run then goes on from its branch and receipts",
					r.journalPath(), replay.seq+1, err, r.ID)
			case visit != nil:
				visit(l.Record, replay.State)
			}
		}
		if errors.Is(batch.err, io.EOF) {
			replay.Torn = batch.torn
			return replay, nil
		}
		if batch.err != nil {
			return nil, batch.err
		}
	}
}

// line is a whole line of a journal, parsed.
type line struct {
	Record
	err  error
	size int
	last bool // nothing follows it
}

func parseLine(data []byte) line {
	record, err := parse(data)
	return line{Record: record, err: err, size: len(data)}
}

// batch is some lines, and the error that ended the reading after them.
type batch struct {
	lines []line
	err   error
	torn  bool
}

// readAhead parses while its caller folds, which takes about as long.
func readAhead(r io.Reader, done <-chan struct{}) <-chan batch {
	const size = 64 << 10
	batches := make(chan batch, 2)
	go func() {
		in := bufio.NewReaderSize(r, size)
		for b := (batch{}); b.err == nil; {
			b.lines = nil
			for read := 0; read < size; {
				data, err := in.ReadBytes('\n')
				if err != nil {
					b.err, b.torn = err, len(data) > 0
					break
				}
				l := parseLine(data)
				_, end := in.Peek(1)
				l.last = end != nil
				b.lines, read = append(b.lines, l), read+l.size
			}
			select {
			case batches <- b:
			case <-done:
				return
			}
		}
	}()
	return batches
}

func (p *Replay) fold(l line) (err error) {
	if l.err != nil {
		return l.err
	}
	if l.Seq != p.seq+1 {
		return fmt.Errorf("it holds event %d", l.Seq)
	}
	if _, start := l.Event.(*loop.Started); !start && p.seq == 0 {
		return errors.New("it does not open with a start")
	}
	// The loop trusts events to be ones that it could have asked for.
	defer func() {
		if recover() != nil {
			err = errors.New("its event does not follow from those before it")
		}
	}()
	p.State.Apply(l.Time, l.Event)
	p.seq, p.size = l.Seq, p.size+int64(l.size)
	return nil
}
