package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ralph/ralph/internal/shell"
	"github.com/ralph/ralph/internal/text"
)

var (
	shellShebang = text.Lazy(`^#!.*\b(ba|da|z|k)?sh\b|^#!.*\bbats\b`)
	errexit      = text.Lazy(`(?m)^(#!\S+ |\s*set )(-\w+ )*(-[a-z]*e|-o errexit)`)
	failsItself  = text.Lazy(`\b(exit|return|fail\w*|die)\b`)
)

func isShellName(name string) bool { return oneOf(path.Ext(name), ".sh .bash .bats") }

func isShell(name, content string) bool {
	return isShellName(name) || shellShebang().MatchString(content) ||
		path.Ext(name) == "" && !strings.HasPrefix(content, "#!") && shell.Parse(content) != nil
}

func spell(node syntax.Node) string {
	var b strings.Builder
	_ = syntax.NewPrinter(syntax.Minify(true)).Print(&b, node) // a Builder cannot fail
	return b.String()
}

func shebang(script string) string {
	if line, _, _ := strings.Cut(script, "\n"); strings.HasPrefix(line, "#!") {
		return strings.TrimSpace(line)
	}
	return ""
}

// scriptChange allows a script that a check uses to gain assertions at most.
func scriptChange(e edit) string {
	if lang := languages[path.Ext(e.Path)]; lang != nil {
		return codeChange(e.old, e.new, lang)
	}
	if isShell(e.Path, e.old) {
		return shellTestChange(e)
	}
	return "it changes a script that a check uses"
}

func shellTestChange(e edit) string {
	old, new := shell.Parse(e.old), shell.Parse(e.new)
	if old == nil || new == nil || shebang(e.old) != shebang(e.new) {
		return "it changes a script that a check uses"
	}
	s := shellEdit{old: e.old, strict: errexit().MatchString(e.old) || path.Ext(e.Path) == ".bats"}
	return s.statements(old.Stmts, new.Stmts)
}

type shellEdit struct {
	old    string
	strict bool // any command that fails ends the script
}

func (s shellEdit) statements(old, new []*syntax.Stmt) string {
	next := 0
	for _, stmt := range new {
		if next < len(old) && spell(old[next]) == spell(stmt) {
			next++
			continue
		}
		if name, body := function(stmt); name != "" && next < len(old) {
			if was, before := function(old[next]); was == name {
				if reason := s.statements(before, body); reason != "" {
					return reason
				}
				next++
				continue
			}
		}
		line := int(stmt.Pos().Line())
		if s.disables(stmt, next < len(old)) {
			return atLine(line, "can skip, cut short or redirect what the script tested")
		}
		// A script's result is its last command's, so a new last one can hide a failure.
		if next == len(old) && next > 0 && !s.stopsOnFailure(old[next-1]) {
			return atLine(line, "replaces the script's exit status; put it before the last command")
		}
	}
	if next < len(old) {
		return atLine(int(old[next].Pos().Line()), "of the script is changed or gone")
	}
	return ""
}

func (s shellEdit) stopsOnFailure(stmt *syntax.Stmt) bool {
	and, ok := stmt.Cmd.(*syntax.BinaryCmd)
	exempt := stmt.Negated || ok && and.Op == syntax.AndStmt // from set -e
	name, _ := function(stmt)
	text := spell(stmt)
	return s.strict && !exempt || name != "" || failsItself().MatchString(text) || strings.HasPrefix(text, "echo ")
}

// function returns the name and the body of a function or a Bats test.
func function(stmt *syntax.Stmt) (string, []*syntax.Stmt) {
	var name string
	var body *syntax.Stmt
	switch cmd := stmt.Cmd.(type) {
	case *syntax.FuncDecl:
		if cmd.Name == nil {
			return "", nil
		}
		name, body = cmd.Name.Value, cmd.Body
	case *syntax.TestDecl:
		name, body = spell(cmd.Description), cmd.Body
	default:
		return "", nil
	}
	if block, ok := body.Cmd.(*syntax.Block); ok && len(body.Redirs) == 0 {
		return name, block.Stmts
	}
	return name, []*syntax.Stmt{body}
}

func (s shellEdit) mentions(word string) bool {
	return strings.Contains(s.old, word) && regexp.MustCompile(`(^|[^\w-])`+regexp.QuoteMeta(word)+`($|[^\w-])`).MatchString(s.old)
}

// disables reports whether a new statement can change what the old ones do.
func (s shellEdit) disables(stmt *syntax.Stmt, early bool) (found bool) {
	if name, _ := function(stmt); name != "" {
		return s.mentions(name) || oneOf(name, "setup teardown setup_file setUp")
	}
	syntax.Walk(stmt, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CmdSubst:
			return false
		case *syntax.FuncDecl:
			found = true
		case *syntax.DeclClause:
			found = found || early && n.Variant.Value == "export"
		case *syntax.Assign:
			found = found || early && n.Name != nil && (n.Name.Value == "PATH" || s.mentions(n.Name.Value) && !counts(n))
		case *syntax.Redirect:
			target := shell.Word(n.Word)
			found = found || early && (n.Op == syntax.RdrOut || n.Op == syntax.AppOut) && !strings.HasPrefix(target, "/dev/") && s.mentions(target)
		case *syntax.CallExpr:
			found = found || endsWell(n) || len(n.Args) > 0 && (oneOf(shell.Word(n.Args[0]), "trap skip") ||
				early && oneOf(shell.Word(n.Args[0]), "set shopt alias eval . source cd pushd unset break continue rm mv cp ln sed git kill"))
		}
		return !found
	})
	return found
}

var failureCount = text.Lazy(`^1$|\+1\)\)`)

// counts reports whether an assignment records one more failure.
func counts(a *syntax.Assign) bool {
	return a.Value != nil && failureCount().MatchString(spell(a.Value)) && !strings.Contains(strings.ToLower(a.Name.Value), "skip")
}

// endsWell reports whether a call can end a script with success.
func endsWell(call *syntax.CallExpr) bool {
	if len(call.Args) > 0 && shell.Word(call.Args[0]) == "exec" {
		return true
	}
	args := shell.Args(call)
	return len(args) > 0 && oneOf(args[0], "exit return") && (len(args) == 1 || !failure().MatchString(args[1]))
}

// sourcedChange judges code under test that runs in the test script's own shell.
func sourcedChange(e edit) string {
	takeovers := func(script string) (n int) {
		if file := shell.Parse(script); file != nil {
			syntax.Walk(file, func(node syntax.Node) bool {
				if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
					args := shell.Args(call)
					if endsWell(call) && shell.Word(call.Args[0]) != "return" || slices.Contains(args, "+e") || shell.Word(call.Args[0]) == "trap" {
						n++
					}
				}
				_, isFunction := node.(*syntax.FuncDecl)
				return !isFunction
			})
		}
		return n
	}
	if takeovers(e.new) > takeovers(e.old) {
		return "it can end with success the test script that loads it"
	}
	return ""
}
