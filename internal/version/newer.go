package version

import (
	"errors"
	"fmt"
)

// ErrNewer ends the error about anything stored that a later ralph wrote.
// Whoever meets it leaves the file as it is.
var ErrNewer = errors.New("upgrade ralph")

// Check refuses a stored format that is later than the one that this ralph reads.
func Check(found, known int) error {
	if found <= known {
		return nil
	}
	return fmt.Errorf("it has format %d, and this ralph reads format %d; %w", found, known, ErrNewer)
}
