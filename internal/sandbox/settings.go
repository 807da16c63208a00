package sandbox

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/proc"
	"github.com/ralph/ralph/internal/text"
)

// A toolchain that missed its settings would silently use another registry or
// another version. So each is shown: as it is, or if it holds a login, as a copy without.

// settingsPlace is where a tool keeps settings. Its name may end in a pattern.
type settingsPlace struct {
	name string
	// installedWith, if set, is the program on PATH in whose installation the name is.
	installedWith string
	// With no mount namespace to put a copy in the file's place, a variable or a link in the cache leads to it.
	variable, inCache string
}

var settingsPlaces = []settingsPlace{
	{name: "pip.conf", installedWith: "python3", variable: "PIP_CONFIG_FILE"},
	{name: ".condarc", installedWith: "conda", variable: "CONDARC"},
	{name: ".npmrc", variable: "NPM_CONFIG_USERCONFIG"},
	{name: "$NPM_CONFIG_USERCONFIG", variable: "NPM_CONFIG_USERCONFIG"},
	{name: "$npm_config_userconfig", variable: "npm_config_userconfig"},
	{name: "etc/npmrc", installedWith: "node", variable: "NPM_CONFIG_GLOBALCONFIG"},
	{name: "$NPM_CONFIG_GLOBALCONFIG", variable: "NPM_CONFIG_GLOBALCONFIG"},
	{name: ".pip/pip.conf", variable: "PIP_CONFIG_FILE"},
	{name: "$XDG_CONFIG_HOME/pip/pip.conf", variable: "PIP_CONFIG_FILE"},
	{name: "Library/Application Support/pip/pip.conf", variable: "PIP_CONFIG_FILE"},
	{name: "$PIP_CONFIG_FILE", variable: "PIP_CONFIG_FILE"},
	{name: "$XDG_CONFIG_HOME/uv/uv.toml", variable: "UV_CONFIG_FILE"},
	{name: "$UV_CONFIG_FILE", variable: "UV_CONFIG_FILE"},
	{name: "$XDG_CONFIG_HOME/pdm/config.toml", variable: "PDM_CONFIG_FILE"},
	{name: "$PDM_CONFIG_FILE", variable: "PDM_CONFIG_FILE"},
	{name: "$XDG_CONFIG_HOME/hatch/config.toml", variable: "HATCH_CONFIG"},
	{name: "Library/Application Support/hatch/config.toml", variable: "HATCH_CONFIG"},
	{name: "$HATCH_CONFIG", variable: "HATCH_CONFIG"},
	{name: ".condarc", variable: "CONDARC"},
	{name: "$XDG_CONFIG_HOME/go/env", variable: "GOENV"},
	{name: "Library/Application Support/go/env", variable: "GOENV"},
	{name: "$GOENV", variable: "GOENV"},
	{name: ".bundle/config", variable: "BUNDLE_USER_CONFIG"},
	{name: ".gemrc", variable: "GEMRC"},
	{name: "$XDG_CONFIG_HOME/mise/config.toml", variable: "MISE_GLOBAL_CONFIG_FILE"},
	{name: "$MISE_CONFIG_DIR/config.toml", variable: "MISE_GLOBAL_CONFIG_FILE"},
	{name: "$MISE_GLOBAL_CONFIG_FILE", variable: "MISE_GLOBAL_CONFIG_FILE"},
	{name: "$CARGO_HOME/config", inCache: "cargo"},
	{name: "$CARGO_HOME/config.toml", inCache: "cargo"},
	{name: "$CARGO_HOME/credentials.toml", inCache: "cargo"},
	{name: "$GRADLE_USER_HOME/gradle.properties", inCache: "gradle"},
	{name: "$GRADLE_USER_HOME/init.gradle*", inCache: "gradle"},
	{name: "$GRADLE_USER_HOME/init.d/*", inCache: "gradle/init.d"},
	{name: "$DOTNET_CLI_HOME/.nuget/NuGet/*.[Cc]onfig", inCache: "dotnet/.nuget/NuGet"},
	{name: "$HEX_HOME/hex.config", inCache: "hex"},
	{name: mavenSettings}, {name: ".m2/toolchains.xml"}, {name: ".mavenrc"},
	{name: ".yarnrc"}, {name: ".yarnrc.yml"}, {name: ".bunfig.toml"},
	{name: "$XDG_CONFIG_HOME/pnpm/*"}, {name: "Library/Preferences/pnpm/*"},
	{name: "$XDG_CONFIG_HOME/pypoetry/*.toml"}, {name: "Library/Application Support/pypoetry/*.toml"},
	{name: "$XDG_CONFIG_HOME/composer/*.json"}, {name: ".composer/*.json"}, {name: "$COMPOSER_HOME/*.json"},
	{name: "$XDG_CONFIG_HOME/mise/conf.d/*"}, {name: "mise.toml"}, {name: ".mise.toml"},
	{name: ".tool-versions"}, {name: ".*-version"}, {name: ".nvmrc"}, {name: ".asdfrc"},
	{name: ".editorconfig"}, {name: "$XDG_CONFIG_HOME/husky/init.sh"},
}

const mavenSettings = ".m2/settings.xml"

// files lists the user's files in this place.
func (s settingsPlace) files(user map[string]string) []string {
	path := place(user, s.name)
	if s.installedWith != "" {
		program, err := proc.LookPath(s.installedWith, []string{"PATH=" + user["PATH"]})
		if err != nil {
			return nil
		}
		path = filepath.Join(program, "../..", s.name)
	}
	if !strings.Contains(s.name, "*") {
		return slices.DeleteFunc([]string{path}, func(path string) bool { return !isFile(path) })
	}
	dir := filepath.Dir(path)
	names, _ := fs.Glob(os.DirFS(dir), filepath.Base(path)) // the pattern is ours
	var files []string
	for _, name := range names {
		if file := filepath.Join(dir, name); path != "" && isFile(file) {
			files = append(files, file)
		}
	}
	return files
}

// linkSettings links the settings of the tools whose folder is moved into the cache.
func (c caches) linkSettings() error {
	var errs []error
	for _, s := range settingsPlaces {
		if path := place(c.user, s.name); s.inCache != "" && path != "" {
			errs = append(errs, c.share(filepath.Dir(path), s.inCache, filepath.Base(path), c.link))
		}
	}
	return errors.Join(errs...)
}

// settingsFile is a file of the user's settings, as one command gets it.
type settingsFile struct {
	settingsPlace
	path, target string // as the tool names it, and its real path
	content      string
	withheld     bool // the content lacks the logins that the file has
	changed      bool // it lacks those, or a proxy
}

// namesFiles matches a setting whose value is a path that the tool has to read.
var namesFiles = text.Lazy(`(?i)ca_?file|ca_?info|ca_?cert|\bcert\b|ssl_verify|trustStore=|find[-_]links|file:/|java\.home|jdkHome|installations` +
	`|^\s*(directory|local-registry|linker|rustc-wrapper|GOROOT|CC|CXX|CGO_\w+)\s*=`)

// ownProxy matches a setting that names a proxy. On a closed network only ralph's can be reached, which goes on to the user's.
var ownProxy = text.Lazy(`(?im)^[ \t]*"?(systemProp\.)?(https?[-_.]?)?proxy(Host|Port)?"?[ \t=:].*\n?|(?s:<proxies>.*?</proxies>)`)

// keepSettings shows the user's settings, and closes those of which this command gets a copy.
func (l *layout) keepSettings(user map[string]string, p Policy) {
	for _, s := range settingsPlaces {
		for _, path := range s.files(user) {
			target, ok := l.follow(path)
			if !ok || l.at(target) == hidden {
				continue
			}
			original := readSettings(target)
			file := settingsFile{settingsPlace: s, path: path, target: target, content: original}
			opened := l.at(target) >= readable && l.nearest(target) != "/"
			if !p.Logins && !opened {
				file.content = withoutLogins(original, filepath.Ext(path))
				file.withheld = file.content != original
			}
			if p.Network != nil {
				file.content = ownProxy().ReplaceAllString(file.content, "")
			}
			file.changed = file.content != original
			if file.changed {
				l.Access[target] = secret
			}
			l.unmask(target)
			l.settings = append(l.settings, file)
		}
	}
	for _, file := range l.settings {
		for line := range strings.Lines(file.content) {
			if strings.Contains(line, "/") && namesFiles().MatchString(line) {
				l.keepNamed(line)
			}
		}
	}
}

func readSettings(path string) string {
	data, _ := os.ReadFile(path) // the tool says so if it cannot be read
	content, _ := text.DecodeLines(data)
	return cmp.Or(content, string(data))
}

// copySettings writes to own the copies that stand in for changed files, and returns an environment that leads to them.
func (l *layout) copySettings(own, cache caches, env []string, mounts bool) ([]string, error) {
	anyChanged := slices.ContainsFunc(l.settings, func(file settingsFile) bool { return file.changed })
	for _, file := range l.settings {
		// A copy has the whole of its file's path, so that those which belong together stay so.
		name := filepath.Join("settings", file.path)
		if anyChanged {
			if err := own.update(name, file.content); err != nil {
				return nil, err
			}
		}
		shown := file.path
		switch {
		case !file.changed:
		case mounts:
			l.Access[file.target], l.Sources[file.target] = readable, filepath.Join(own.root.Name(), name)
		default:
			shown = filepath.Join(own.root.Name(), name)
			env = file.pointAt(shown, env)
		}
		if file.inCache != "" {
			if err := cache.relink(shown, filepath.Join(file.inCache, filepath.Base(file.path))); err != nil {
				return nil, err
			}
		}
	}
	return env, nil
}

// pointAt returns an environment in which the tool reads another file in the place of this one.
func (s settingsFile) pointAt(other string, env []string) []string {
	if s.name == mavenSettings {
		return withMavenHome(env, strings.TrimSuffix(other, "/"+mavenSettings))
	}
	if s.variable == "" {
		return env
	}
	return setenv(env, s.variable, other)
}

// update writes a file, unless it has that content already.
func (c caches) update(name, content string) error {
	if old, err := c.root.ReadFile(name); err == nil && string(old) == content {
		return nil
	}
	return c.writeMode(name, []byte(content), 0o600)
}

// relink makes to a link to from, whatever was there.
func (c caches) relink(from, to string) error {
	if old, _ := c.root.Readlink(to); old == from {
		return nil
	}
	if err := c.root.RemoveAll(to); err != nil {
		return err
	}
	return c.link(from, to)
}
