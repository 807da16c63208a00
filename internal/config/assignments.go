package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/ralph/ralph/internal/proc"
)

// maxExpansion bounds a value, which repeated expansion could double without end.
const maxExpansion = 16 << 10

// assignment is a KEY=VALUE of a file that was written to be sourced by a shell.
type assignment struct {
	key, value string
	line       int
	// unknown says that only running the file would tell the value.
	unknown bool
}

// assignments is what such a file sets, as far as reading it can tell.
type assignments struct {
	env  []string
	list []assignment // the last of each key, in the file's order
	// commands holds the lines that do more than assign.
	commands []int
}

// parseAssignments reads a shell file and runs none of it. Quotes, arithmetic
// and variables, the file's own or those of env, work as in a shell.
func parseAssignments(name string, data []byte, env []string) (*assignments, error) {
	source, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if bad, ok := errors.AsType[syntax.ParseError](err); ok {
		return nil, fmt.Errorf("%s:%d: %s; write each line as KEY=VALUE, with quotes around a value that has spaces", name, bad.Pos.Line(), bad.Text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	a := &assignments{env: env}
	for _, stmt := range file.Stmts {
		call, _ := stmt.Cmd.(*syntax.CallExpr)
		decl, _ := stmt.Cmd.(*syntax.DeclClause)
		switch {
		case call != nil && len(call.Assigns) > 0:
			a.assign(call.Assigns, len(call.Args) == 0)
		case decl != nil:
			a.assign(decl.Args, true)
		default:
			a.commands = append(a.commands, int(stmt.Pos().Line()))
			syntax.Walk(stmt, func(n syntax.Node) bool {
				if assign, ok := n.(*syntax.Assign); ok {
					a.assign([]*syntax.Assign{assign}, false)
				}
				return true
			})
		}
	}
	return a, nil
}

func (a *assignments) assign(assigns []*syntax.Assign, certain bool) {
	for _, assign := range assigns {
		if assign.Name == nil || assign.Naked {
			continue
		}
		key := assign.Name.Value
		value, ok := a.expand(assign.Value)
		if assign.Append {
			value = a.get(key).value + value
		}
		next := assignment{key: key, line: int(assign.Pos().Line()), unknown: !certain || !ok || assign.Array != nil || len(value) > maxExpansion}
		if !next.unknown {
			next.value = value
		}
		a.list = append(slices.DeleteFunc(a.list, func(old assignment) bool { return old.key == key }), next)
	}
}

func (a *assignments) expand(word *syntax.Word) (value string, ok bool) {
	if word == nil {
		return "", true
	}
	ok = true
	syntax.Walk(word, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			ok = false
		case *syntax.ParamExp:
			ok = ok && n.Repl == nil
		}
		return ok
	})
	if !ok {
		return "", false
	}
	read := 0
	value, err := expand.Literal(&expand.Config{Env: expand.FuncEnviron(func(key string) string {
		known := a.get(key)
		if known.key == "" {
			known.value = proc.Getenv(a.env, key)
		}
		if read += len(known.value); known.unknown || read > maxExpansion {
			ok = false
			return ""
		}
		return known.value
	})}, word)
	return value, ok && err == nil
}

func (a *assignments) get(key string) assignment {
	if at := slices.IndexFunc(a.list, func(other assignment) bool { return other.key == key }); at >= 0 {
		return a.list[at]
	}
	return assignment{}
}
