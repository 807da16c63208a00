package main

import "testing"

func TestTemporalRefusesTheUsersFilters(t *testing.T) {
	t.Parallel()
	f := newFleet(t, newServer(t), writesItsFile, map[string]string{"repo/.gitattributes": "*.key filter=crypt\n"})
	f.hire(t, "a")
	f.sh(t, "git config filter.crypt.clean 'tr a-z n-za-m'")
	f.refuses(t, 2, `your git filter crypt, which workers do not have; run it without --temporal`)
}

func TestTemporalWorkersHaveOriginsBranches(t *testing.T) {
	t.Parallel()
	f := newFleet(t, newServer(t), writesItsFile, map[string]string{})
	f.hire(t, "a")
	client := f.submit(t, "Count", "--check", "git merge-base origin/main origin/HEAD")
	mustMatch(t, client.exits(t, 0), `passes on the base`, `^DONE`)
}
