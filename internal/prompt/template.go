package prompt

import (
	"fmt"
	"io/fs"
	"strings"
)

// Template returns the source of a built-in template, as a start for a replacement.
func Template(name string) (string, error) {
	if data, err := builtIn.ReadFile("templates/" + strings.TrimSuffix(name, ".md") + ".md"); err == nil {
		return string(data), nil
	}
	entries, _ := fs.ReadDir(builtIn, "templates") // it is embedded
	var names []string
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".md"))
	}
	return "", fmt.Errorf("there is no template %q; the templates are %s", name, strings.Join(names, ", "))
}
