package main

import "testing"

func TestTemporalRefusesTheUsersFilters(t *testing.T) {
	t.Parallel()
	f := newFleet(t, newServer(t), writesItsFile, map[string]string{"repo/.gitattributes": "*.key filter=crypt\n"})
	f.hire(t, "a")
	f.sh(t, "git config filter.crypt.clean 'tr a-z n-za-m'")
	f.refuses(t, 2, `your git filter crypt, which workers do not have; run it without --temporal`)
}
