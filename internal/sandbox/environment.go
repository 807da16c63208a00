package sandbox

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// toolchainVariables pass into the sandbox. A trailing * makes a prefix.
var toolchainVariables = strings.Fields(`
	PATH HOME USER LOGNAME SHELL LANG LANGUAGE LC_* TZ TERM COLORTERM NO_COLOR FORCE_COLOR CI SOURCE_DATE_EPOCH
	XDG_CONFIG_HOME XDG_CONFIG_DIRS XDG_DATA_HOME XDG_DATA_DIRS LOCALE_ARCHIVE __CF_USER_TEXT_ENCODING
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
	SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE GIT_SSL_CAINFO GIT_SSL_CAPATH
	GIT_AUTHOR_* GIT_COMMITTER_* GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM GIT_EXEC_PATH
	CC CXX AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH
	PKG_CONFIG* CMAKE_* OPENSSL_DIR LIBCLANG_PATH SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET NIX_* HOMEBREW_PREFIX
	GOROOT GOENV GOFLAGS GOPROXY GONOPROXY GOPRIVATE GOSUMDB GONOSUMDB GOINSECURE GOVCS GOTOOLCHAIN GO111MODULE
	GOOS GOARCH GOAMD64 GOARM GOARM64 GOEXPERIMENT GODEBUG GOFIPS140 GOMAXPROCS GOGC GOMEMLIMIT CGO_*
	NODE_* NVM_DIR NVM_BIN FNM_* VOLTA_HOME COREPACK_* NPM_CONFIG_* npm_config_registry npm_config_userconfig
	YARN_* BUN_INSTALL PLAYWRIGHT_BROWSERS_PATH CYPRESS_CACHE_FOLDER PUPPETEER_* CHROME_BIN
	PYTHON* PYENV_* VIRTUAL_ENV CONDA_* PIP_* UV_* POETRY_*
	RUSTUP_* RUSTC RUSTC_WRAPPER RUSTFLAGS RUSTDOCFLAGS RUST_* CARGO_BUILD_JOBS CARGO_BUILD_TARGET CARGO_INCREMENTAL
	CARGO_HTTP_* CARGO_NET_* CARGO_PROFILE_* CARGO_REGISTRIES_* CARGO_TERM_*
	JAVA_HOME JAVA_OPTS JAVA_TOOL_OPTIONS JDK_* CLASSPATH M2_HOME MAVEN_HOME MAVEN_OPTS MAVEN_ARGS GRADLE_HOME GRADLE_OPTS
	ANDROID_HOME ANDROID_SDK_ROOT SDKMAN_DIR DOTNET_ROOT
	DOTNET_* NUGET_* MSBUILD* DENO_* JSR_URL BUN_* HATCH_* PDM_* PIPENV_* VIRTUALENV_* TOX_* TOXENV PRE_COMMIT_* MVNW_*
	BUNDLE_GEMFILE BUNDLE_PATH BUNDLE_WITH BUNDLE_WITHOUT BUNDLE_FROZEN BUNDLE_JOBS BUNDLE_MIRROR__* BUNDLE_BUILD__*
	COMPOSER COMPOSER_* PHPRC PHP_INI_SCAN_DIR XDEBUG_MODE MIX_* HEX_* REBAR_* ERL_* ELIXIR_* SWIFT_* SWIFTLY_* TOOLCHAINS
	CTEST_* VCPKG_* PUB_HOSTED_URL FLUTTER_* DART_* FVM_*
	GEM_PATH RBENV_* RUBYLIB RUBYOPT PERL5LIB ASDF_* MISE_*
`)

// credentialWords in its name keep out a variable that only a prefix lets in.
var credentialWords = []string{
	"TOKEN", "AUTHTOKEN", "AUTH", "SECRET", "PASSWORD", "PASSWD", "PASS", "PASSPHRASE",
	"KEY", "APIKEY", "CREDENTIAL", "CREDENTIALS", "OTP", "PAT",
}

// Environment returns the environment for a confined process: what toolchains
// need of env, and the variables that pass names, where a trailing * makes a
// prefix. TMPDIR is tmp. Caches point into the lasting folder cache, which is
// seeded with what the user has already downloaded, unless pass names the
// cache's variable in full. The Policy must make both folders Writable.
func Environment(env, pass []string, tmp, cache string) ([]string, error) {
	outside, inside := variables(env), map[string]string{}
	for name, value := range outside {
		if matchName(pass, name) || matchName(toolchainVariables, name) && !isCredential(name) {
			inside[name] = value
		}
	}
	settings, err := prepareCaches(outside, cache)
	if err != nil {
		return nil, fmt.Errorf("prepare the build caches in %s, which is safe to delete: %w", cache, err)
	}
	for name, value := range settings {
		if _, set := outside[name]; !set || !slices.Contains(pass, name) {
			inside[name] = value
		}
	}
	inside["TMPDIR"] = tmp
	var result []string
	for _, name := range slices.Sorted(maps.Keys(inside)) {
		result = append(result, name+"="+inside[name])
	}
	return result, nil
}

// FreshTests returns the variable that keeps Go from answering for a test out
// of its cache. That cache does not see what a test's subprocess reads, so it
// would pass one tree on the strength of another.
func FreshTests(env []string) string {
	return "GOFLAGS=" + strings.TrimSpace("-count=1 "+caches{user: variables(env)}.goSettings()("GOFLAGS"))
}

func variables(env []string) map[string]string {
	byName := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		byName[name] = value
	}
	return byName
}

func matchName(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, "*")
		return name == pattern || wild && strings.HasPrefix(name, prefix)
	})
}

func isCredential(name string) bool {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r < 'A' || r > 'Z' })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(credentialWords, word) })
}
