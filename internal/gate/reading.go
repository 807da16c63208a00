package gate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ralph/ralph/internal/text"
)

// form is a kind of answer: a JSON object in which one field holds the decision.
type form struct {
	key    string
	passes []string // the decisions that let work go on to land
	stops  []string // the rest, the strictest last
	// patterns finds decisions that are outside any whole object.
	patterns func() patterns
}

// reading is what a message says in a form. ralph never guesses a pass: a stop
// is believed however it is written, and a pass only if nothing speaks against it.
type reading struct {
	// object is the last whole answer, if it holds the decision.
	object object
	// decision is "" where the message has none that could be believed.
	decision string
	// fault says why the message has to be restated. The decision is then never a pass.
	fault string
}

// mention is a decision that is written outside any whole answer.
type mention struct {
	word string
	at   int
	// firm says that it has the place of an answer, and is not a word in a sentence.
	firm bool
}

type patterns struct{ field, heading, aside, opening *regexp.Regexp }

// newForm describes a form. An attempt at it may start with the key or one of the fields.
func newForm(key string, fields, passes, stops []string) form {
	f := form{key: key, passes: passes, stops: stops}
	f.patterns = sync.OnceValue(func() patterns {
		const marks = "[\\\\\"'“”*_`]*"
		const lineStart = `^[ \t>#*+-]*`
		stop := "(" + strings.ReplaceAll(strings.Join(stops, "|"), "_", "[_ -]") + ")"
		name := "(?:" + key + "|(?:final |my )?answer)"
		return patterns{
			field:   regexp.MustCompile(`(?im)(?:` + lineStart + `|[{,<]\s*|["'])` + marks + key + marks + `\s*[:=>][^\pL\pN{}]*(\pL[\pL_ -]{0,30})`),
			heading: regexp.MustCompile(`(?im)` + lineStart + marks + stop + marks + `[ \t]*(?:[:.!,—–]|-\s|\r?$)`),
			aside: regexp.MustCompile(`(?i)(?:\b` + name + `\W{1,6}(?:is\W+)?|\bI(?:['’]m| am)\W+|` + "`" + `)` + stop + `\b|\b(?-i:` +
				strings.ToUpper(stop) + `)\b|\bneeds_(?:human|work)\b`),
			opening: regexp.MustCompile(`(?i)\{\s*` + marks + `(?:` + strings.Join(append([]string{key}, fields...), "|") + `)` + marks + `\s*(?::|$)` +
				`|(?:\{\s*["']?\w*|` + "```json" + `)\s*$`),
		}
	})
	return f
}

func (f form) read(message string) reading {
	objects := findObjects(message)
	answers := slices.DeleteFunc(slices.Clone(objects), func(o object) bool { return len(f.decisions(o)) == 0 })
	rest := blank(message, answers)
	if len(answers) == 0 {
		return f.readWithoutAnswer(rest, objects)
	}
	last := answers[len(answers)-1]
	before, after := rest[:last.start], rest[last.end:]
	own := f.strictest(f.decisions(last))
	var others []string
	concludes := startsSentence(before) && isFenceEnd(after)
	for _, o := range answers[:len(answers)-1] {
		if !concludes || !isSpokenOf(o, message) {
			others = append(others, f.decisions(o)...)
		}
	}
	for _, m := range f.mentions(rest) {
		if m.firm || m.at > last.start {
			others = append(others, m.word)
		}
	}
	stop := f.strictest(others)

	switch {
	case f.isStop(own) && continuesSentence(before, after):
		return reading{object: last, decision: own, fault: "its JSON object is part of a sentence"}
	case f.isStop(own):
		return reading{object: last, decision: own}
	case f.isStop(stop):
		return reading{decision: stop, fault: fmt.Sprintf("it says both `%s` and `%s`", stop, own)}
	case continuesSentence(before, after), isHedged(before):
		return reading{fault: "its JSON object is part of a sentence"}
	case f.patterns().opening.MatchString(after):
		return reading{fault: "a second JSON object follows the first, and is broken or has no known `" + f.key + "`"}
	case last.repeatedKey() != "":
		return reading{fault: fmt.Sprintf("its JSON object has the field `%s` twice", text.Line(last.repeatedKey(), 40))}
	}
	return reading{object: last, decision: own}
}

// readWithoutAnswer reads a message that has no whole answer.
func (f form) readWithoutAnswer(message string, objects []object) reading {
	var firm, all []string
	for _, m := range f.mentions(message) {
		all = append(all, m.word)
		if m.firm {
			firm = append(firm, m.word)
		}
	}
	if stop := f.strictest(firm); f.isStop(stop) {
		return reading{decision: stop}
	}
	r := reading{}
	if stop := f.strictest(all); f.isStop(stop) {
		r.decision = stop
	}
	choices := "`" + strings.Join(slices.Concat(f.passes, f.stops), "`, `") + "`"
	for _, o := range objects {
		if values := o.values(f.key); len(values) > 0 {
			r.fault = fmt.Sprintf("its `%s` is %s, which is none of %s", f.key, text.Line(values[0].Raw, 60), choices)
		} else if f.patterns().opening.MatchString(o.json) {
			r.fault = fmt.Sprintf("its JSON object has no `%s`", f.key)
		}
	}
	switch {
	case r.fault != "":
	case f.patterns().opening.MatchString(message):
		r.fault = "its JSON object is cut off, or is not valid JSON"
	case len(message) > hugeMessage && objectEnd().MatchString(blank(message, objects)):
		r.fault = "it is too long, so that only its end was kept"
	case slices.ContainsFunc(all, func(word string) bool { return !slices.Contains(f.passes, word) }):
		r.fault = f.inWords()
	default:
		r.decision = f.strictest(all)
	}
	return r
}

func (f form) inWords() string {
	return "it gives its `" + f.key + "` in words, and not in a JSON object"
}

// hugeMessage is a length from which a message may have lost its start.
const hugeMessage = 256 << 10

var objectEnd = text.Lazy(`["'\]]\s*\}`)

// decisions returns those that an object gives, or none if one of them is unknown.
func (f form) decisions(o object) []string {
	var words []string
	for _, value := range o.values(f.key) {
		word := Loose(strings.TrimSpace(value.String())).word()
		if !slices.Contains(f.passes, word) && !f.isStop(word) {
			return nil
		}
		words = append(words, word)
	}
	return words
}

func (f form) mentions(message string) []mention {
	var found []mention
	p := f.patterns()
	for _, pattern := range []*regexp.Regexp{p.field, p.heading, p.aside} {
		for _, at := range pattern.FindAllStringSubmatchIndex(message, -1) {
			said := message[at[0]:at[1]]
			if pattern == p.field {
				said = message[at[2]:at[3]]
			}
			word := Loose(strings.TrimRight(said, " _-")).word()
			named := slices.IndexFunc(f.stops, func(stop string) bool { return strings.Contains(word, stop) })
			m := mention{word: word, at: at[0], firm: pattern != p.aside}
			if named >= 0 {
				m.word = f.stops[named]
				m.firm = m.firm && (pattern != p.field || strings.HasPrefix(word, m.word)) // "Status: not blocked" is no stop
			}
			if m.word != string(ClaimContinue) || pattern == p.field { // elsewhere it is a word of code
				found = append(found, m)
			}
		}
	}
	return found
}

func (f form) isStop(word string) bool { return slices.Contains(f.stops, word) }

// strictest returns the known decision that lets least through, or "".
func (f form) strictest(words []string) string {
	var strictest string
	for _, known := range slices.Concat(f.passes, f.stops) {
		if slices.Contains(words, known) {
			strictest = known
		}
	}
	return strictest
}

// blank returns a message with spaces in the place of some of its objects.
func blank(message string, objects []object) string {
	out := []byte(message)
	for _, o := range objects {
		copy(out[o.start:o.end], strings.Repeat(" ", o.end-o.start))
	}
	return string(out)
}

var (
	sentenceEnd  = text.Lazy("(^|[.!:])[\\s*]*(`+(json)?)?\\s*$")
	sentenceGoes = text.Lazy("^[ \\t*`]*[\\p{Ll},?]")
	hedge        = text.Lazy(`(?i)(\b(not|never|cannot|would|if|unless)\b|n['’]t)[^.!]*$`)
	example      = text.Lazy(`(?i)\b(would|for example|for reference)\b[^.!\n]*:\s*(` + "```json" + `\s*)?$`)
)

func lastLine(s string) string { return s[strings.LastIndexByte(s, '\n')+1:] }

// startsSentence reports whether an object is given, and not spoken of, by the words before it on its line.
func startsSentence(before string) bool { return sentenceEnd().MatchString(lastLine(before)) }

// continuesSentence reports whether the words around an object make it part of their sentence.
func continuesSentence(before, after string) bool {
	restOfLine, _, _ := strings.Cut(after, "\n")
	return sentenceGoes().MatchString(restOfLine) || (!startsSentence(before) && !isFenceEnd(restOfLine))
}

// isSpokenOf reports whether an object is in the middle of a sentence, as an example is.
func isSpokenOf(o object, message string) bool {
	before := message[max(0, o.start-maxLine):o.start]
	return !startsSentence(before) && sentenceGoes().MatchString(message[o.end:min(len(message), o.end+maxLine)])
}

// isHedged reports whether the words that lead to an object deny it, or make it an example.
func isHedged(before string) bool {
	return hedge().MatchString(lastLine(before)) || example().MatchString(before[max(0, len(before)-maxLine):])
}

func isFenceEnd(s string) bool { return strings.Trim(s, " \t\r\n`~") == "" }

// words returns the end of what a message says besides the answer that was read.
func (r reading) words(message string) string {
	before := strings.TrimSuffix(strings.TrimSpace(message[:r.object.start]), "```json")
	after := strings.TrimLeft(message[r.object.end:], " \t\r\n`~")
	if r.object.json == "" {
		after = message
	}
	return ending(before + "\n" + after)
}
