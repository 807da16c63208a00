package sandbox

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/ralph/ralph/internal/proc"
	"golang.org/x/mod/module"
)

// cacheFolders are the caches that need nothing but a folder of their own.
var cacheFolders = map[string]string{
	"XDG_CACHE_HOME": "xdg", "XDG_STATE_HOME": "state", "CCACHE_DIR": "ccache",
	"GOCACHE": "go-build", "GOPATH": "go", "GOMODCACHE": "go/pkg/mod", "GOLANGCI_LINT_CACHE": "golangci-lint",
	"NPM_CONFIG_CACHE": "npm", "npm_config_cache": "npm", "PNPM_HOME": "pnpm", "pnpm_config_store_dir": "pnpm/store",
	"YARN_GLOBAL_FOLDER": "yarn", "COREPACK_HOME": "corepack", "BUN_INSTALL_CACHE_DIR": "bun", "DENO_DIR": "deno",
	"PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv", "UV_TOOL_DIR": "uv-tools", "POETRY_CACHE_DIR": "poetry",
	"WORKON_HOME": "virtualenvs", "CARGO_HOME": "cargo", "GRADLE_USER_HOME": "gradle", "NUGET_PACKAGES": "nuget",
	// Cargo tells stale from fresh by the times of files, which only holds within one checkout.
	"CARGO_BUILD_BUILD_DIR": "cargo-build/{workspace-path-hash}",
}

// caches is a cache folder being prepared. Confined processes write there, so
// it is only ever reached through root, which no planted link leads out of.
type caches struct {
	root *os.Root
	user map[string]string // the environment outside
	set  map[string]string // the variables for inside
}

func prepareCaches(user map[string]string, dir string) (map[string]string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	c := caches{root: root, user: user, set: map[string]string{}}
	for name, folder := range cacheFolders {
		c.set[name] = filepath.Join(dir, folder)
	}
	c.python()
	c.java()
	return c.set, errors.Join(c.golang(), c.node(), c.rust())
}

// userDir returns the user's folder: the variable's value, else a path in HOME.
func (c caches) userDir(variable, inHome string) string {
	return cmp.Or(c.user[variable], filepath.Join(cmp.Or(c.user["HOME"], os.DevNull), inHome))
}

// osDir is userDir for a folder that macOS keeps elsewhere.
func (c caches) osDir(variable, inHome, onMac string) string {
	if runtime.GOOS == "darwin" {
		return c.userDir("", onMac)
	}
	return c.userDir(variable, inHome)
}

// goSettings returns a look-up of the user's Go settings.
func (c caches) goSettings() func(name string) string {
	program, _ := proc.LookPath("go", []string{"PATH=" + c.user["PATH"]})
	program, _ = filepath.EvalSymlinks(program)
	saved := map[string]string{}
	for _, path := range []string{
		filepath.Join(cmp.Or(c.user["GOROOT"], filepath.Join("/", program, "../..")), "go.env"),                                // the toolchain's defaults
		cmp.Or(c.user["GOENV"], filepath.Join(c.osDir("XDG_CONFIG_HOME", ".config", "Library/Application Support"), "go/env")), // by "go env -w"
	} {
		file, _ := os.ReadFile(path)
		for line := range strings.Lines(string(file)) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			saved[name] = value
		}
	}
	return func(name string) string { return cmp.Or(c.user[name], saved[name]) }
}

func (c caches) golang() error {
	setting := c.goSettings()
	c.set["GOFLAGS"] = strings.TrimSpace("-modcacherw " + setting("GOFLAGS")) // so that the cache can be deleted

	gopath := filepath.SplitList(cmp.Or(setting("GOPATH"), c.userDir("", "go")))[0]
	downloads := filepath.Join(cmp.Or(setting("GOMODCACHE"), filepath.Join(gopath, "pkg/mod")), "cache/download")
	if !isDir(downloads) {
		return nil
	}
	local := strings.ReplaceAll((&url.URL{Scheme: "file", Path: downloads}).String(), ",", "%2C")
	if proxy := setting("GOPROXY"); proxy != "" { // behind a version manager's shim the default is not known
		c.set["GOPROXY"] = local + "," + proxy
	}

	// Private modules bypass every proxy, and their logins stay outside.
	private := cmp.Or(setting("GONOPROXY"), setting("GOPRIVATE"))
	if private == "" {
		return nil
	}
	return c.seed(downloads, "go/pkg/mod/cache/download", c.link, func(rel string) bool {
		escaped, name, _ := strings.Cut(rel, "/@v/")
		path, err := module.UnescapePath(escaped)
		ext := filepath.Ext(name)
		return err == nil && module.MatchPrefixPatterns(private, path) && ext != "" && ext != ".lock"
	})
}

func (c caches) node() error {
	// Browsers are installed once, by hand, into the user's cache.
	userCache := c.osDir("XDG_CACHE_HOME", ".cache", "Library/Caches")
	for name, folder := range map[string]string{"PLAYWRIGHT_BROWSERS_PATH": "ms-playwright", "CYPRESS_CACHE_FOLDER": "Cypress"} {
		if dir := filepath.Join(userCache, folder); c.user[name] == "" && isDir(dir) {
			c.set[name] = dir
		}
	}
	// Without this, pnpm before version 11 would put its store in the workspace.
	// npm warns of the setting, so it is made only where pnpm is installed.
	for _, dir := range filepath.SplitList(c.user["PATH"]) {
		if exists(filepath.Join(dir, "pnpm")) {
			c.set["npm_config_store_dir"] = c.set["pnpm_config_store_dir"]
		}
	}
	if c.user["YARN_CACHE_FOLDER"] != "" {
		c.set["YARN_CACHE_FOLDER"] = filepath.Join(c.root.Name(), "yarn/cache")
	}
	corepack := cmp.Or(c.user["COREPACK_HOME"], filepath.Join(c.userDir("XDG_CACHE_HOME", ".cache"), "node/corepack"))
	managers, _ := fs.Glob(os.DirFS(corepack), "v1/*/*")
	ours, _ := fs.Glob(c.root.FS(), "corepack/v1/*/*")
	for _, name := range ours {
		if !exists(filepath.Join(c.root.Name(), name)) { // a link to what the user has deleted
			_ = c.root.Remove(name)
		}
	}
	var errs []error
	for _, rel := range managers {
		errs = append(errs, c.link(filepath.Join(corepack, rel), filepath.Join("corepack", rel)))
	}
	const defaults = "lastKnownGood.json"
	return errors.Join(append(errs, c.copy(filepath.Join(corepack, defaults), "corepack/"+defaults))...)
}

func (c caches) python() {
	// Bytecode would litter the change, and it goes stale when a file is
	// replaced within a second by one of the same size.
	c.set["PYTHONDONTWRITEBYTECODE"] = "1"
	c.set["UV_LINK_MODE"] = "copy" // the cache and the workspace are different mounts
	if !isDir(cmp.Or(c.user["UV_PYTHON_INSTALL_DIR"], filepath.Join(c.userDir("XDG_DATA_HOME", ".local/share"), "uv/python"))) {
		c.set["UV_PYTHON_INSTALL_DIR"] = filepath.Join(c.root.Name(), "uv-python")
	}
}

func (c caches) rust() error {
	home := c.userDir("CARGO_HOME", ".cargo")
	var errs []error
	for _, name := range []string{"config.toml", "config"} {
		if isFile(filepath.Join(home, name)) {
			errs = append(errs, c.link(filepath.Join(home, name), "cargo/"+name))
		}
	}
	crates, _ := fs.Glob(os.DirFS(home), "registry/cache/*")
	for _, rel := range crates {
		errs = append(errs, c.whenChanged(filepath.Join(home, rel), filepath.Join("seeded", filepath.Base(rel)), func() error {
			index := filepath.Join("registry/index", filepath.Base(rel))
			return errors.Join(
				c.seed(filepath.Join(home, rel), filepath.Join("cargo", rel), c.link, func(string) bool { return true }),
				// Cargo rewrites the index in place, so that is copied.
				c.seed(filepath.Join(home, index), filepath.Join("cargo", index), c.copy, func(rel string) bool {
					return rel == "config.json" || strings.HasPrefix(rel, ".cache/")
				}))
		}))
	}
	return errors.Join(errs...)
}

func (c caches) java() {
	if dir := filepath.Join(c.userDir("GRADLE_USER_HOME", ".gradle"), "caches"); isDir(dir) {
		c.set["GRADLE_RO_DEP_CACHE"] = dir
	}
	options := []string{c.user["MAVEN_OPTS"]}
	for _, option := range []string{
		"-Dmaven.repo.local=" + filepath.Join(c.root.Name(), "maven"),
		"-Dmaven.repo.local.tail=" + c.userDir("", ".m2/repository"),
	} {
		if !strings.ContainsAny(option, " \t") { // Maven's launcher splits on spaces
			options = append(options, option)
		}
	}
	c.set["MAVEN_OPTS"] = strings.TrimSpace(strings.Join(options, " "))
}
