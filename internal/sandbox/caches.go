package sandbox

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// cacheFolders are the caches that need nothing but a folder of their own.
var cacheFolders = map[string]string{
	"XDG_CACHE_HOME": "xdg", "XDG_STATE_HOME": "state", "CCACHE_DIR": "ccache",
	"GOCACHE": "go-build", "GOPATH": "go", "GOMODCACHE": "go/pkg/mod", "GOLANGCI_LINT_CACHE": "golangci-lint",
	"NPM_CONFIG_CACHE": "npm", "npm_config_cache": "npm", "PNPM_HOME": "pnpm", "pnpm_config_store_dir": "pnpm/store",
	"YARN_GLOBAL_FOLDER": "yarn", "COREPACK_HOME": "corepack", "BUN_INSTALL_CACHE_DIR": "bun", "DENO_DIR": "deno",
	"PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv", "UV_TOOL_DIR": "uv-tools", "POETRY_CACHE_DIR": "poetry",
	"WORKON_HOME": "virtualenvs", "CARGO_HOME": "cargo", "GRADLE_USER_HOME": "gradle", "NUGET_PACKAGES": "nuget",
	"PRE_COMMIT_HOME": "pre-commit", "HATCH_DATA_DIR": "hatch/data", "HATCH_CACHE_DIR": "hatch/cache",
	"PDM_CACHE_DIR": "pdm", "PDM_LOG_DIR": "pdm/logs", "PIPENV_CACHE_DIR": "pipenv", "VIRTUALENV_OVERRIDE_APP_DATA": "virtualenv",
	"MAVEN_USER_HOME": "m2", "KONAN_DATA_DIR": "konan", "ANDROID_USER_HOME": "android",
	"DOTNET_CLI_HOME": "dotnet", "NUGET_HTTP_CACHE_PATH": "nuget-http", "NUGET_PLUGINS_CACHE_PATH": "nuget-plugins",
	"GEM_HOME": "gems", "GEM_SPEC_CACHE": "gem-specs", "BUNDLE_USER_CACHE": "bundler", "COMPOSER_CACHE_DIR": "composer",
	"MIX_HOME": "mix", "HEX_HOME": "hex", "REBAR_CACHE_DIR": "rebar",
	"PUB_CACHE": "pub", "DART_DATA_HOME": "dart", "ANALYZER_STATE_LOCATION_OVERRIDE": "dart-analyzer",
	"CLANG_MODULE_CACHE_PATH": "clang", "SWIFTPM_MODULECACHE_OVERRIDE": "clang", "npm_package_config_node_gyp_devdir": "node-gyp",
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
	c.ruby()
	c.cmake()
	c.dotnet()
	// mise trusts a config by its path, which is new in each workspace.
	c.set["MISE_TRUSTED_CONFIG_PATHS"] = "/"
	return c.set, errors.Join(c.golang(), c.node(), c.python(), c.rust(), c.java(), c.elixir(), c.dart(), c.linkSettings())
}

// withoutCaches returns env without the variables that prepareCaches points elsewhere.
func withoutCaches(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return cacheFolders[name] != ""
	})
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

func (c caches) python() error {
	// Bytecode would litter the change, and it goes stale when a file is
	// replaced within a second by one of the same size.
	c.set["PYTHONDONTWRITEBYTECODE"] = "1"
	// pyenv before December 2025 takes shims that Landlock keeps read-only for a lock, and waits a minute.
	c.set["PYENV_REHASH_TIMEOUT"] = "1"
	c.set["UV_LINK_MODE"] = "copy" // the cache and the workspace are different mounts
	if !isDir(cmp.Or(c.user["UV_PYTHON_INSTALL_DIR"], filepath.Join(c.userDir("XDG_DATA_HOME", ".local/share"), "uv/python"))) {
		c.set["UV_PYTHON_INSTALL_DIR"] = filepath.Join(c.root.Name(), "uv-python")
	}
	// Hatch makes a config file where there is none, and stops if it cannot.
	hatch := filepath.Join(c.osDir("XDG_CONFIG_HOME", ".config", "Library/Application Support"), "hatch/config.toml")
	if isFile(cmp.Or(c.user["HATCH_CONFIG"], hatch)) {
		return nil
	}
	c.set["HATCH_CONFIG"] = filepath.Join(c.root.Name(), "hatch/config.toml")
	if isFile(c.set["HATCH_CONFIG"]) {
		return nil
	}
	return c.write("hatch/config.toml", nil)
}

func (c caches) rust() error {
	home := c.userDir("CARGO_HOME", ".cargo")
	var errs []error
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

func (c caches) dotnet() {
	if dir := c.userDir("NUGET_PACKAGES", ".nuget/packages"); isDir(dir) {
		c.set["NUGET_FALLBACK_PACKAGES"] = strings.Trim(c.user["NUGET_FALLBACK_PACKAGES"]+";"+dir, ";")
	}
	// A build server would take work from other workspaces, which it cannot see.
	c.set["MSBUILDDISABLENODEREUSE"] = "1"
	c.set["UseSharedCompilation"] = "false"
}

func (c caches) ruby() {
	// With the empty entry at its end, Ruby's default folders count too.
	dirs := slices.DeleteFunc([]string{c.user["GEM_HOME"], c.user["GEM_PATH"]}, func(dir string) bool { return dir == "" })
	if len(dirs) > 0 {
		c.set["GEM_PATH"] = joinList(append(dirs, ""))
	}
}

func (c caches) elixir() error {
	mix := c.userDir("MIX_HOME", ".mix")
	return errors.Join(
		c.share(mix, "mix", "archives/*", c.link), // Hex itself is one
		c.share(mix, "mix", "elixir/*/rebar3", c.link),
	)
}

func (c caches) dart() error {
	c.set["DASH__SUPPRESS_ANALYTICS"] = "true" // they keep their state in HOME
	c.set["FLUTTER_SUPPRESS_ANALYTICS"] = "true"
	c.set["FLUTTER_ALREADY_LOCKED"] = "true" // the lock is a file in the SDK
	return c.share(c.userDir("PUB_CACHE", ".pub-cache"), "pub", "global_packages/*", c.link)
}

func (c caches) cmake() {
	for name, folder := range map[string]string{"CPM_SOURCE_CACHE": "cpm", "VCPKG_DOWNLOADS": "vcpkg"} {
		if c.user[name] != "" {
			c.set[name] = filepath.Join(c.root.Name(), folder)
		}
	}
}
