package main

import (
	"strings"
	"testing"

	"github.com/ralph/ralph/internal/tooltest"
)

// Every token here is a dummy, and has this in it.
const dummy = "NotARealToken"

// look records all that a process is handed, and with a sandbox all that it can read.
const look = `mkdir -p "$OUT/seen"; exec > "$OUT/seen/$1" 2>&1
env
git config --list
gh auth token
for host in github.com ghe.example; do printf 'protocol=https\nhost=%s\n\n' $host | GIT_TERMINAL_PROMPT=0 git credential fill; done
printf 'protocol=https\nhost=other.example\n\n' | GIT_TERMINAL_PROMPT=0 git credential fill
cd "$HOME" && cat .gitconfig .git-credentials tokens gh/hosts.yml included ../repo/.git/config ../repo/.git/modules/lib/a/config > "$OUT/seen/$1.files" 2>&1
exit 0
`

func tokenWorld(t *testing.T, mode string, programs ...string) world {
	t.Helper()
	w := testWorld(t, map[string]string{
		"home/look.sh":          look,
		"home/gh/config.yml":    "version: \"1\"\n",
		"home/gh/hosts.yml":     "\uFEFFgithub.com:\r\n  user: me\r\n  oauth_token: " + dummy + "-gh\nghe.example:\n  user: me\n",
		"home/.git-credentials": "https://me:" + dummy + "-default@github.com\n",
		"home/tokens":           "https://me:" + dummy + "-store@ghe.example\nhttps://me:elsewhere@other.example\n",
		"home/included":         "[http \"https://github.com/\"]\nextraheader = AUTHORIZATION: basic " + dummy + "-included\n",
		"worker.sh":             `sh "$HOME/look.sh" worker; echo done > done.txt`,
		"reviewer.sh":           `sh "$HOME/look.sh" reviewer; echo '{"verdict": "SHIP"}'`,
		"repo/ralph.toml": `setup = "sh ~/look.sh setup"
check = [{run = "sh ~/look.sh check"}]
[sandbox]
mode = "` + mode + `"
env = ["OUT", "GH_TOKEN", "GITHUB_*", "MY_*", "PACKAGES_GITHUB_TOKEN"]
`,
	}, append(programs, tooltest.Path(t, "gh"))...)
	w.write(t, "repo/.git/modules/lib/a/HEAD", "")
	w.sh(t, strings.ReplaceAll(`
		printf '#!/bin/sh\nsh ~/look.sh hook\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
		git remote add origin https://x-access-token:DUMMY-remote@github.com/o/r
		git config http.https://github.com/.extraheader 'AUTHORIZATION: basic DUMMY-header'
		git config include.path ~/included
		git config --file .git/modules/lib/a/config http.extraheader 'AUTHORIZATION: basic DUMMY-module'
		git config --global url.https://me:DUMMY-rewrite@github.com/.insteadOf https://github.com/
		git config --global alias.hello '!echo "a\\b"'
		git config --global --add credential.helper store
		git config --global --add credential.helper 'store --file ~/tokens'`, "DUMMY", dummy))
	w.write(t, "home/askpass", "#!/bin/sh\necho "+dummy+"-asked\n")
	w.sh(t, "chmod +x ~/askpass")
	w.env = append(w.env, "GH_CONFIG_DIR="+w.path("home/gh"), "GIT_ASKPASS="+w.path("home/askpass"), "GH_NO_UPDATE_NOTIFIER=1", "DO_NOT_TRACK=1",
		"MY_COPY=Bearer "+dummy+"-GH_TOKEN", "MY_SHAPED=ghp_"+dummy+strings.Repeat("0", 24), "MY_PLAIN=kept", "PACKAGES_GITHUB_TOKEN=read-only",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraheader", "GIT_CONFIG_VALUE_0=Authorization: "+dummy+"-numbered")
	for name := range strings.FieldsSeq(`GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN GITHUB_PAT
		HOMEBREW_GITHUB_API_TOKEN COPILOT_GITHUB_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN`) {
		w.env = append(w.env, name+"="+dummy+"-"+name)
	}
	return w
}

func TestNobodyGetsTheGitHubToken(t *testing.T) {
	t.Parallel()
	try := func(t *testing.T, mode string, programs ...string) world {
		w := tokenWorld(t, mode, programs...)
		// Outside ralph, each way yields its token.
		w.sh(t, "unset GH_TOKEN GITHUB_TOKEN; sh ~/look.sh user")
		mustMatch(t, w.read("out/seen/user"), dummy+"-gh$", dummy+"-default$", dummy+"-store$", dummy+"-rewrite", dummy+"-numbered")
		mustMatch(t, w.read("out/seen/user.files"), dummy+"-remote", dummy+"-included", dummy+"-module")

		mustMatch(t, w.run(t, 0, "ralph", "run", "Look around", "--yes"), "^Note: `env` names GH_TOKEN, which no agent or check gets")
		for _, who := range []string{"worker", "reviewer", "setup", "check", "hook"} {
			seen := w.read("out/seen/" + who)
			mustMatch(t, seen, `^MY_PLAIN=kept$`, `^PACKAGES_GITHUB_TOKEN=read-only$`, `^withheld-by-ralph$`, `^alias.hello=!echo "a\\\\b"$`)
			if mode != "off" {
				seen += w.read("out/seen/" + who + ".files")
			}
			if strings.Contains(seen, dummy) {
				t.Errorf("the %s got a token:\n%s", who, seen)
			}
		}
		return w
	}
	t.Run("off", func(t *testing.T) {
		t.Parallel()
		mustMatch(t, try(t, "off").read("out/seen/setup"), `^password=elsewhere$`) // another host's helper still answers
	})
	eachSandbox(t, func(t *testing.T, _ string, programs ...string) { try(t, "required", programs...) })
}

func TestCopilotIsToldWhichTokenToUse(t *testing.T) {
	t.Parallel()
	w := testWorld(t, nil, append(agentPrograms(t, "copilot"), tooltest.Path(t, "gh"))...)
	w.env = append(w.env, "GH_TOKEN="+dummy, "COPILOT_OFFLINE=true", "COPILOT_CACHE_HOME="+tooltest.Dir(t)+"/cache/copilot")
	mustMatch(t, w.run(t, 3, "ralph", "run", "Greet", "--worker", "copilot", "--yes"),
		`^TOOL_UNAVAILABLE: copilot is not logged in: .*COPILOT_GITHUB_TOKEN.*no agent gets GH_TOKEN`)
}
