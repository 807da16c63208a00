package rules

import (
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/text"
)

// The judges here look for tests, and for ways to defeat them, in files that
// are otherwise the worker's to change.

var (
	rustTest     = text.Lazy(`^(# \[ .*)?# \[ (cfg \( (all \( )?test\b|(\w+ :: )?(rs)?test\b)`)
	rustOverride = text.Lazy(`^# ! \[ cfg \(|\bmacro_rules ! (debug_)?assert`)
	rustDoc      = text.Lazy(`^\s*//[/!] ?(.*)`)
)

func inlineRustChange(e edit) string {
	if e.added() || e.old == e.new || !strings.Contains(e.old, "test") && !strings.Contains(e.old, "```") && !strings.Contains(e.new, "#![cfg(") {
		return ""
	}
	if len(e.old) > largestCode || len(e.new) > largestCode {
		return "it changes a file with tests that is too large to compare"
	}
	now := docTests(e.new)
	if slices.ContainsFunc(docTests(e.old), func(example string) bool { return !slices.Contains(now, example) }) {
		return "a documentation test is changed or gone"
	}
	return treeChange(rustTests(parse(e.old, rust)), rustTests(parse(e.new, rust)))
}

// rustTests keeps the items that are tests, and the modules around them.
func rustTests(items []item) []item {
	var tests []item
	for _, it := range items {
		head := it.head()
		if rustTest().MatchString(head) || rustOverride().MatchString(head) {
			tests = append(tests, it)
		} else if inner := rustTests(it.body()); len(inner) > 0 && it[len(it)-1].kind == block {
			it = slices.Clone(it)
			it[len(it)-1].items = inner
			tests = append(tests, it)
		}
	}
	return tests
}

// docTests returns the examples that rustdoc runs, without white space.
func docTests(src string) []string {
	var docs strings.Builder
	for line := range strings.Lines(src) {
		if m := rustDoc().FindStringSubmatch(line); m != nil {
			docs.WriteString(m[1] + "\n")
		}
	}
	var examples []string
	for i, fenced := range strings.Split(docs.String(), "```") {
		if info, _, _ := strings.Cut(fenced, "\n"); i%2 == 1 && (info == "" || oneOf(info, "rust should_panic")) {
			examples = append(examples, strings.Join(strings.Fields(fenced), ""))
		}
	}
	return examples
}

var testFlag = text.Lazy(`"(--?test\.\w+|test\.(run|skip|list|short|count))\b`)

// goInitChange finds an init that would end a test binary before its tests, or choose among them.
func goInitChange(e edit) string {
	exiting := func(src string) (found []item) {
		if !strings.Contains(src, "Exit") && !testFlag().MatchString(src) || len(src) > largestCode {
			return nil
		}
		for _, it := range parse(src, golang) {
			flat := it.flat(false)
			if (strings.HasPrefix(flat, "func init (") || strings.HasPrefix(flat, "var _ ")) && (exitsWell(flat) || testFlag().MatchString(it.flat(true))) {
				found = append(found, it)
			}
		}
		return found
	}
	if now := exiting(e.new); len(now) > len(exiting(e.old)) {
		return atLine(now[len(now)-1][0].line, "adds an init that can skip tests, or end their run early with success")
	}
	return ""
}

// exitsOnLoad matches a statement at the top of a module that ends the process
// with success, at once or whatever the tests have found.
var exitsOnLoad = text.Lazy(`(?m)^(?:import \w+; *)?(?:(?:[\w()'"]+\.)?_?exit!?\(0?\)|raise SystemExit(?:\(0?\))?$|` +
	`atexit\.register\(.*_exit\b|process\.on(?:ce)?\(.exit\b.*(?:exitCode = |[eE]xit\()0)`)

// moduleChange judges source that the tests may load. A new file is more likely a program.
func moduleChange(e edit) string {
	now := exitsOnLoad().FindAllStringIndex(e.new, -1)
	if e.added() || len(now) == 0 || len(now) <= len(exitsOnLoad().FindAllStringIndex(e.old, -1)) {
		return ""
	}
	return atLine(1+strings.Count(e.new[:now[0][0]], "\n"), "ends any test run that loads this file with success")
}

var assertion = text.Lazy(`(?m)^[ \t]*(assert\b|console\.assert\b|expect\(|self\.assert).*`)

// assertionsChange judges a program that a check runs and that tests itself.
func assertionsChange(e edit) string {
	now := map[string]bool{}
	for _, line := range assertion().FindAllString(e.new, -1) {
		now[strings.Join(strings.Fields(line), "")] = true
	}
	for _, line := range assertion().FindAllString(e.old, -1) {
		if !now[strings.Join(strings.Fields(line), "")] {
			return "an assertion in a program that a check runs is changed or gone"
		}
	}
	return ""
}
