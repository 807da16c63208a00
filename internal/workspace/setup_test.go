//go:build unix

package workspace

import (
	"strings"
	"testing"
)

func TestAPatchOrASchemaHasItsOwnSetUp(t *testing.T) {
	b := newBench(t, Gate)
	b.use(b.commit("touch y"), "true")
	b.use(b.commit("mkdir patches; touch patches/a+1.patch"), "true")
	b.use(b.commit("touch schema.prisma"), "true")
	b.equal("set-ups", strings.Join(b.runs, ", "), "1 true, 1 false, 1 false")
}
