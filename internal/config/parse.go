package config

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/pelletier/go-toml/v2"

	"github.com/ralph/ralph/internal/text"
)

const (
	// version is the newest format of ralph.toml that this program reads.
	version = 1
	// maxFile bounds a config file, a prompt and a checklist.
	maxFile = 1 << 20
)

// Parse reads a config file. Its errors name the file, the line and the fix.
func Parse(name string, data []byte) (Settings, error) {
	var s Settings
	doc, err := decode(data)
	if err != nil {
		return s, fmt.Errorf("%s: %w", name, err)
	}
	err = toml.NewDecoder(strings.NewReader(doc)).DisallowUnknownFields().Decode(&s)
	if s.Version > version {
		return s, fmt.Errorf("%s has version %d, and this ralph reads version %d; upgrade ralph", name, s.Version, version)
	}
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := &unknown.Errors[0]
		line, _ := first.Position()
		return s, fmt.Errorf("%s:%d: unknown key %q; %s", name, line, strings.Join(first.Key(), "."), suggest(first.Key()))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		lines := strings.Split(doc, "\n")
		source := lines[min(line, len(lines))-1]
		return s, fmt.Errorf("%s:%d: %s\n  %s", name, line, explain(bad, source), text.Line(source, 120))
	}
	if err == nil {
		err = s.Validate()
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w", name, err)
	}
	return s, nil
}

func decode(data []byte) (string, error) {
	if len(data) > maxFile {
		return "", fmt.Errorf("it is larger than %d MB; is it the right file?", maxFile>>20)
	}
	return text.DecodeLines(data)
}

// explain words a decoding error for someone who does not know Go's types.
func explain(bad *toml.DecodeError, source string) string {
	message := strings.TrimPrefix(bad.Error(), "toml: ")
	if strings.ContainsAny(source, "“”‘’") {
		return message + `; replace the curly quotes with plain ones (")`
	}
	if !strings.Contains(message, "cannot ") {
		return message
	}
	name, _, _ := strings.Cut(strings.Trim(source, " \t[]"), "=")
	for _, k := range keys() {
		if k.name == strings.TrimSpace(name) || k.table+"."+k.name == strings.Join(bad.Key(), ".") {
			return fmt.Sprintf("%s must be %s", k.name, k.shape)
		}
	}
	return message
}

// suggest names the known key that is nearest to an unknown one.
func suggest(path []string) string {
	name, table := strings.ToLower(path[len(path)-1]), ""
	if len(path) > 1 {
		table = path[0]
	}
	var best key
	least := -1
	for _, k := range keys() {
		// Of two keys that are as near, the one in the same table wins.
		distance := 2 * levenshtein.ComputeDistance(text.Cut(name, 64), k.name)
		if strings.Contains(name, k.name) {
			distance = min(distance, 3)
		}
		if k.table != table {
			distance += 1 + distance
		}
		if least < 0 || distance < least {
			best, least = k, distance
		}
	}
	switch best.table {
	case table:
		return fmt.Sprintf("did you mean %q?", best.name)
	case "":
		return fmt.Sprintf("did you mean %q, above the first table?", best.name)
	}
	return fmt.Sprintf("did you mean %q under %s?", best.name, best.header)
}

// key is one key of the config file.
type key struct {
	table, header string // "" at the top; the header as it is written
	name, shape   string
	doc           string
	isTable       bool
}

// keys lists every key, in the order of Settings.
func keys() []key {
	var top, nested []key
	for f := range reflect.TypeFor[Settings]().Fields() {
		k := key{name: f.Tag.Get("toml"), shape: shape(f.Type), doc: f.Tag.Get("doc")}
		inner, header := f.Type, "["+k.name+"]"
		switch inner.Kind() {
		case reflect.Slice:
			inner, header = inner.Elem(), "["+header+"]"
		case reflect.Map:
			inner, header = inner.Elem(), "["+k.name+".NAME]"
		}
		if k.isTable = inner.Kind() == reflect.Struct; k.isTable {
			k.header, k.shape = header, "a table, written "+header
			for sub := range inner.Fields() {
				nested = append(nested, key{table: k.name, header: header, name: sub.Tag.Get("toml"), shape: shape(sub.Type), doc: sub.Tag.Get("doc")})
			}
		}
		top = append(top, k)
	}
	return append(top, nested...)
}

func shape(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return shape(t.Elem())
	case reflect.Int64:
		return `a time, like "30m"`
	case reflect.Int:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return `a list, like ["a", "b"]`
	}
	return "text in quotes"
}

// Reference returns the manual's tables of keys, in Markdown.
func Reference() string {
	var b strings.Builder
	all := keys()
	table := func(name string) {
		b.WriteString("| Key | Value | Meaning |\n|---|---|---|\n")
		for _, k := range all {
			if k.table == name && !k.isTable {
				fmt.Fprintf(&b, "| `%s` | %s | %s |\n", k.name, k.shape, k.doc)
			}
		}
	}
	table("")
	for _, k := range all {
		if k.isTable {
			fmt.Fprintf(&b, "\n### `%s`\n\n", k.header)
			if k.doc != "" {
				b.WriteString(k.doc + "\n\n")
			}
			table(k.name)
		}
	}
	return b.String()
}
