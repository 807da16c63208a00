package config

import (
	"fmt"
	"reflect"
	"strings"
)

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

const timeShape = `a time, like "30m"`

func shape(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return shape(t.Elem())
	case reflect.Int64:
		return timeShape
	case reflect.Int:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Int {
			return "a list of numbers, like [1, 2]"
		}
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
