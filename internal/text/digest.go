package text

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// Digest returns the SHA-256, in hex, of plain data in its JSON form.
func Digest(values ...any) string {
	h := sha256.New()
	_ = json.NewEncoder(h).Encode(values) // plain data always encodes
	return hex.EncodeToString(h.Sum(nil))
}
