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

	in := bufio.NewReaderSize(f, 64<<10)
	for {
		line, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			replay.Torn = len(line) > 0
			return replay, nil
		}
		if err != nil {
			return nil, err
		}
		record, err := replay.fold(line)
		if errors.Is(err, version.ErrNewer) {
			return nil, fmt.Errorf("%s: %w", r.journalPath(), err)
		}
		if _, notJSON := errors.AsType[*json.SyntaxError](err); notJSON {
			if _, more := in.Peek(1); more != nil {
				replay.Torn = true
				return replay, nil
			}
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d is damaged: %w; `ralph clean %s` removes the journal, and the run then goes on from its branch and receipts",
				r.journalPath(), replay.seq+1, err, r.ID)
		}
		if visit != nil {
			visit(record, replay.State)
		}
	}
}

func (p *Replay) fold(line []byte) (record Record, err error) {
	if record, err = parse(line); err != nil {
		return record, err
	}
	if record.Seq != p.seq+1 {
		return record, fmt.Errorf("it holds event %d", record.Seq)
	}
	if _, start := record.Event.(*loop.Started); !start && p.seq == 0 {
		return record, errors.New("it does not open with a start")
	}
	// The loop trusts events to be ones that it could have asked for.
	defer func() {
		if recover() != nil {
			err = errors.New("its event does not follow from those before it")
		}
	}()
	p.State.Apply(record.Time, record.Event)
	p.seq, p.size = record.Seq, p.size+int64(len(line))
	return record, nil
}
