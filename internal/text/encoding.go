package text

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// Encoding is the way a file was saved. The zero value is plain UTF-8.
type Encoding struct {
	bom     bool
	utf16   binary.AppendByteOrder
	windows bool
}

const bom = "\uFEFF"

// ErrBinary reports a file that is not text in any encoding that editors use.
var ErrBinary = errors.New("it is not a text file; save it as UTF-8")

// Decode reads a file as editors save it: UTF-8 or UTF-16, with or without a
// byte-order mark, else Windows-1252. Line ends stay as they are, and
// encoding the result gives the same bytes again.
func Decode(data []byte) (string, Encoding, error) {
	var enc Encoding
	var s string
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), len(data) > 1 && data[0] != 0 && data[1] == 0:
		enc.utf16, s = binary.LittleEndian, decodeUTF16(data, binary.LittleEndian)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), len(data) > 1 && data[0] == 0 && data[1] != 0:
		enc.utf16, s = binary.BigEndian, decodeUTF16(data, binary.BigEndian)
	case utf8.Valid(data):
		s = string(data)
	case bytes.HasPrefix(data, []byte(bom)):
		return "", enc, ErrBinary
	default:
		decoded, _ := charmap.Windows1252.NewDecoder().Bytes(data) // every byte decodes
		enc.windows, s = true, string(decoded)
	}
	s, enc.bom = strings.CutPrefix(s, bom)
	if strings.ContainsRune(s, 0) || !bytes.Equal(enc.Encode(s), data) {
		return "", enc, ErrBinary
	}
	return s, enc, nil
}

// DecodeLines is Decode for text that is never written back: lines end in "\n".
func DecodeLines(data []byte) (string, error) {
	s, _, err := Decode(data)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s), err
}

func decodeUTF16(data []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}

// Encode returns s as a file in this encoding.
func (e Encoding) Encode(s string) []byte {
	if e.bom {
		s = bom + s
	}
	var out []byte
	switch {
	case e.utf16 != nil:
		for _, unit := range utf16.Encode([]rune(s)) {
			out = e.utf16.AppendUint16(out, unit)
		}
	case e.windows:
		for _, r := range s {
			b, ok := charmap.Windows1252.EncodeRune(r)
			if !ok {
				b = '?'
			}
			out = append(out, b)
		}
	default:
		out = []byte(s)
	}
	return out
}
