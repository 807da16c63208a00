package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ralph/ralph/internal/disk"
	"github.com/ralph/ralph/internal/text"
)

// UserFileName is the user's own config, in UserDir.
const UserFileName = "config.toml"

var sandboxHeading = text.Lazy(`(?m)^[ \t]*\[[ \t]*sandbox[ \t]*\][ \t]*(#.*)?\r?\n`)

// AddSandboxLine puts a line under [sandbox] in a config file, which need not
// exist, and leaves the rest as it was typed. A file that the line would break stays as it is.
func AddSandboxLine(path, line string) error {
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode()
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	data, err := readFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read the config: %w", err)
	}
	old, encoding, err := text.Decode(data)
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	content := withSandboxLine(old, line)
	if _, err := Parse(path, []byte(content)); err != nil {
		return fmt.Errorf("add a line to the config: %w", err)
	}
	if err := disk.WriteFile(path, encoding.Encode(content)); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return os.Chmod(path, mode)
}

func withSandboxLine(content, line string) string {
	newline := "\n"
	if strings.Contains(content, "\r\n") {
		newline = "\r\n"
	}
	if content != "" && !strings.HasSuffix(content, "\n") {
		content += newline
	}
	if heading := sandboxHeading().FindStringIndex(content); heading != nil {
		return content[:heading[1]] + line + newline + content[heading[1]:]
	}
	if content != "" {
		content += newline
	}
	return content + "[sandbox]" + newline + line + newline
}
