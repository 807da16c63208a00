package receipt

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/ralph/ralph/internal/gate"
)

func newKey(t testing.TB) *Key {
	key, err := EnsureKey(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return key
}

// signed returns a passing receipt and its signature.
func signed(t testing.TB, key *Key) (data, sig []byte) {
	q := gate.Question{Gate: gate.Gate{Kind: gate.Check, Name: "test", Run: "true"}, Base: "4b825dc6", Tree: "8f94139338"}
	data, err := Receipt{Kind: Judged, Question: q, Judgement: gate.Judgement{Verdict: gate.Pass}, Confinement: "bubblewrap"}.encode()
	if err == nil {
		sig, err = key.sign(data)
	}
	if err != nil {
		t.Fatal(err)
	}
	return data, sig
}

// No bytes but those that were signed pass as signed, and whatever is read as
// a receipt is whole and can be written again.
func FuzzReceipt(f *testing.F) {
	key := newKey(f)
	original, sig := signed(f, key)
	f.Add(original, sig)
	f.Add(bytes.Replace(original, []byte("judged"), []byte("accepted"), 1), sig)
	f.Add(bytes.Replace(original, []byte("8f94"), []byte("0000"), 1), sig[:len(sig)/2])
	f.Add([]byte(`{"_type": "`+statementType+`", "subject": [{}]}`), []byte{})
	f.Fuzz(func(t *testing.T, data, sig []byte) {
		if _, err := signedBy(data, sig, []Signer{key.Signer("me")}); err == nil && !bytes.Equal(data, original) {
			t.Errorf("a changed receipt passes as signed:\n%s", data)
		}
		r, err := decode(data)
		if err != nil {
			return
		}
		if r.Kind == Accepted && r.Acceptance == nil || r.Tree == "" {
			t.Errorf("read a receipt with a part missing:\n%s", data)
		}
		encoded, err := r.encode()
		if err != nil {
			return // a time that JSON can be read with and not written with
		}
		if again, err := decode(encoded); err != nil || again.ID() != r.ID() {
			t.Errorf("it answers another question once written again (%v):\n%s", err, encoded)
		}
	})
}

func TestEveryChangedByteIsFound(t *testing.T) {
	key := newKey(t)
	data, sig := signed(t, key)
	signers := []Signer{newKey(t).Signer("other"), key.Signer("me")}
	if signer, err := signedBy(data, sig, signers); err != nil || signer.Name != "me" {
		t.Fatalf("got %q, %v", signer.Name, err)
	}
	if _, err := signedBy(data, sig, signers[:1]); !errors.Is(err, ErrStranger) {
		t.Errorf("from a stranger: %v", err)
	}
	for i := range data {
		changed := bytes.Clone(data)
		changed[i] ^= 1
		if _, err := signedBy(changed, sig, signers); !errors.Is(err, errEdited) {
			t.Fatalf("with byte %d changed: %v", i, err)
		}
	}
}

func TestParseSigners(t *testing.T) {
	line := newKey(t).Signer("A Person <a@example.com>").String()
	for content, want := range map[string]string{
		"# The team\n\n" + line + "\r\n":                                             "trusted",
		strings.Replace(line, Namespace, "git,"+Namespace, 1):                        "trusted",
		strings.Replace(line, Namespace, "git", 1):                                   "ignored",
		strings.Replace(line, "namespaces", "cert-authority,namespaces", 1):          "signers:1 has the option cert-authority",
		strings.Replace(line, "namespaces", `valid-before="20200101",namespaces`, 1): "signers:1 has the option valid-before",
		line + "\nsomeone ssh-ed25519 AAAA":                                          "signers:2 is not a name followed by a public key",
	} {
		got := "ignored"
		if signers, err := ParseSigners("signers", content); err != nil {
			got = err.Error()
		} else if len(signers) == 1 {
			got = "trusted"
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", content, got, want)
		}
	}
}
