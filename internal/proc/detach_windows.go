package proc

import (
	"context"
	"errors"
	"os"
)

// Detach is not available: ralph runs on Windows through WSL2.
func Detach(context.Context) (string, int, error) { return "", 0, errors.ErrUnsupported }

// Copy is never started here.
type Copy struct{}

// AsCopy returns nil.
func AsCopy() *Copy { return nil }

// Leave is not available.
func (*Copy) Leave(string, string) error { return errors.ErrUnsupported }

// Foreground reports false.
func Foreground(*os.File) bool { return false }
