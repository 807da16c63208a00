package text

import "testing"

// This is what makes each package's tests compile all of its patterns.
func TestABadPatternFailsUnderTestWithoutBeingUsed(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("it was not compiled")
		}
	}()
	Lazy("(")
}
