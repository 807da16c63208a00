package sandbox

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/proc"
)

// maskedFolders hold other programs' sockets and scratch files.
var maskedFolders = []string{"/tmp", "/var/tmp", "/run", "/var/run"}

// isScratch reports whether path is a temporary folder, which bubblewrap makes private and writable.
func isScratch(l *layout, path string) bool {
	return l.Access[path] == masked && path != "/run" && path != "/var/run"
}

// userServices answer look-ups of users from inside maskedFolders.
var userServices = []string{"/run/systemd/userdb", "/var/lib/sss/pipes/nss"}

// systemFiles may be, or lead to, parts of the system inside maskedFolders.
var systemFiles = []string{"/etc/resolv.conf", "/etc/hosts", "/run/current-system", "/run/opengl-driver"}

var homeSecrets = []string{
	".ssh", ".gnupg", ".netrc", ".git-credentials", ".git-credential-cache", ".cache/git/credential",
	".aws", ".azure", ".oci", ".boto", ".s3cfg", ".kube", ".docker", ".vault-token", ".pgpass", ".my.cnf",
	".terraformrc", ".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json", ".fly/config.yml",
	".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".cache/huggingface/token",
	".password-store", ".local/share/keyrings", ".local/share/kwalletd", ".pki", ".1password", ".Xauthority",
	".mozilla", ".thunderbird", ".bash_history", ".zsh_history", ".local/share/fish/fish_history",
	"Library/Keychains", "Library/Cookies", "Library/Application Support/Google/Chrome",
	"Library/Application Support/Firefox",
}

var configSecrets = []string{
	"gh", "hub", "glab-cli", "git/credentials", "gcloud", "doctl", "rclone", "sops", "op", "containers/auth.json",
	"google-chrome", "chromium", "BraveSoftware",
}

// secretVariables move a secret away from its usual place.
var secretVariables = []string{
	"GH_CONFIG_DIR", "GNUPGHOME", "KUBECONFIG", "DOCKER_CONFIG", "NETRC", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR",
	"AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "PASSWORD_STORE_DIR",
}

// secrets lists the usual secrets of the confined process's user and of ralph's own.
func secrets(env []string) []string {
	var paths []string
	add := func(dir string, names []string) {
		for _, name := range names {
			if filepath.IsAbs(dir) {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	for _, e := range [][]string{env, os.Environ()} {
		home := proc.Getenv(e, "HOME")
		add(home, homeSecrets)
		add(filepath.Join(home, ".config"), configSecrets)
		add(proc.Getenv(e, "XDG_CONFIG_HOME"), configSecrets)
	}
	for _, name := range secretVariables {
		if proc.Getenv(env, name) == "" { // else the user passed it on purpose
			paths = append(paths, filepath.SplitList(os.Getenv(name))...)
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return !isDir(path) && !isFile(path) })
}

// locationVariables name what a toolchain has to read.
var locationVariables = []string{
	"HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "GIT_CONFIG_GLOBAL", "GIT_EXEC_PATH", "LD_LIBRARY_PATH",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
	"GOROOT", "GOENV", "RUSTUP_HOME", "JAVA_HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "PYTHONPATH", "NODE_PATH",
	"GEM_PATH", "DOTNET_ROOT", "FLUTTER_ROOT", "MAVEN_HOME", "GRADLE_HOME", "PIP_FIND_LINKS", "UV_FIND_LINKS",
}

// systemBins lead nowhere masked, and are too large to search in every call.
var systemBins = []string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}

// keepToolchains unmasks HOME and what the programs on PATH need.
func (l *layout) keepToolchains(env []string) {
	for _, path := range systemFiles {
		l.keep(path)
	}
	for _, name := range locationVariables {
		for _, path := range filepath.SplitList(proc.Getenv(env, name)) {
			l.keep(path)
		}
	}
	for _, proxy := range strings.FieldsFunc(proc.Getenv(env, "GOPROXY"), func(r rune) bool { return r == ',' || r == '|' }) {
		if u, err := url.Parse(proxy); err == nil && u.Scheme == "file" {
			l.keep(u.Path)
		}
	}
	for _, dir := range filepath.SplitList(proc.Getenv(env, "PATH")) {
		if !filepath.IsAbs(dir) || slices.Contains(systemBins, dir) {
			continue
		}
		if target, ok := l.follow(dir); ok {
			l.unmask(installation(target))
			l.unmask(target)
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Type()&os.ModeSymlink != 0 {
				l.keepProgram(filepath.Join(dir, entry.Name()))
			}
		}
	}
}

// keep makes a path readable if only a masked folder hides it. It never opens
// a secret or what the policy hides.
func (l *layout) keep(path string) {
	if !filepath.IsAbs(path) {
		return
	}
	if target, ok := l.follow(path); ok {
		l.unmask(target)
	}
}

func (l *layout) keepProgram(path string) {
	// Above most programs there is no masked folder, and so nothing to find out.
	if target, ok := l.follow(path); ok && l.belowMask(target) {
		l.unmask(installation(filepath.Dir(target)))
		l.unmask(target)
	}
}

// keepScript keeps an argument that names a script, as in "python3
// /tmp/agent.py", and the files that it may load. Any other file could be the
// command's output, which has to stay out of the way.
func (l *layout) keepScript(arg string) {
	if !filepath.IsAbs(arg) || !isFile(arg) {
		return
	}
	target, ok := l.follow(arg)
	if !ok || l.at(target) != masked && l.at(target) != readable {
		return
	}
	dir := filepath.Dir(target)
	if a, named := l.Access[dir]; !named || a != masked {
		if isScript(target) || isProgram(target) {
			l.keep(filepath.Dir(arg))
			l.keepProgram(arg)
		}
		return
	}
	// The masked folder itself is everybody's, so only scripts of its kind come along.
	if isScript(target) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if ext := filepath.Ext(entry.Name()); entry.Type().IsRegular() && ext != "" && ext == filepath.Ext(target) {
				l.unmask(filepath.Join(dir, entry.Name()))
			}
		}
		l.unmask(target)
	}
}

var scriptExtensions = strings.Fields(".sh .bash .zsh .bats .py .js .mjs .cjs .ts .mts .rb .pl .php .lua .awk .mk .jar")

func isScript(path string) bool {
	if slices.Contains(scriptExtensions, filepath.Ext(path)) {
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var start [2]byte
	_, _ = file.Read(start[:]) // a shorter file is no script
	return string(start[:]) == "#!"
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o111 != 0
}

func (l *layout) belowMask(path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if a, named := l.Access[path]; named && a == masked {
			return true
		}
	}
	return false
}

func (l *layout) unmask(target string) {
	if mask := l.nearest(target); l.Access[mask] == masked && mask != target {
		l.Access[target] = readable
	}
}

// installation returns the folder that holds all that the programs in dir need.
func installation(dir string) string {
	if before, _, ok := strings.Cut(dir+"/", "/node_modules/"); ok {
		return before + "/node_modules"
	}
	prefix := filepath.Dir(dir)
	holds := func(name string) bool { return exists(filepath.Join(prefix, name)) }
	if slices.Contains([]string{"bin", "sbin", "shims", "libexec"}, filepath.Base(dir)) &&
		slices.ContainsFunc([]string{"lib", "libexec", "pyvenv.cfg", "conda-meta", "share", "versions"}, holds) {
		return prefix
	}
	return dir
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
