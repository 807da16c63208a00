package guard

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"slices"
)

// lacksAnswer reports whether the agent is sure not to have answered, either in
// its last message or through the StructuredOutput tool.
func (e event) lacksAnswer(hasAnswer func(string) bool) bool {
	if e.Message != nil && hasAnswer(*e.Message) {
		return false
	}
	transcript, err := tail(e.Transcript)
	if err != nil {
		return false
	}
	for line := range bytes.Lines(transcript) {
		var entry struct {
			Message struct {
				Content []struct{ Type, Name string }
			}
		}
		if bytes.Contains(line, []byte(answerTool)) && json.Unmarshal(line, &entry) == nil &&
			slices.Contains(entry.Message.Content, struct{ Type, Name string }{"tool_use", answerTool}) {
			return false
		}
	}
	return true
}

const answerTool = "StructuredOutput"

// tail returns the end of a transcript, where an answer would be.
func tail(path string) ([]byte, error) {
	const most = 4 << 20
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	_, _ = f.Seek(-most, io.SeekEnd) // a shorter file is read from its start
	return io.ReadAll(io.LimitReader(f, most))
}
