package detect

import (
	"path"
	"slices"
	"strings"
)

const gradleSettings = "settings.gradle settings.gradle.kts"

func isMavenModule(f folder) bool {
	parent, found := f.above("pom.xml")
	return found && parent.mentions("pom.xml", "<module>")
}

// wrapper returns the command for a project's own launcher. It goes through sh
// because a repository made on Windows does not mark the file as executable.
func (f folder) wrapper(name string) string {
	firstLine, _, _ := strings.Cut(f.text(name), "\n")
	if strings.Contains(firstLine, "bash") {
		return "bash ./" + name
	}
	return "sh ./" + name
}

func mavenRecipe(f folder) recipe {
	r := recipe{needs: "mvn"}
	maven := "mvn"
	if f.has("mvnw") && f.exists(".mvn/wrapper") {
		r.needs, maven = "java", f.wrapper("mvnw")
	}
	maven += " -B -ntp "
	goal := "test"
	// Plug-ins that check are bound to the phases after test.
	if slices.ContainsFunc(f.ciCalls(), func(c call) bool { return c.args[0] == "mvn" && c.hasFlag("verify install package") }) {
		goal = "verify"
	}
	hasSpotless := f.mentions("pom.xml", "spotless-maven-plugin")
	if f.declares("spotless", "") || (hasSpotless && goal == "test") {
		r.add(formatKind, maven+"spotless:check")
	}
	hasCheckstyle := f.mentions("pom.xml", "maven-checkstyle-plugin")
	if f.declares("checkstyle", "") || (hasCheckstyle && goal == "test") {
		r.add(lintKind, maven+"checkstyle:check")
	}
	r.add(testKind, maven+goal)
	return r
}

func inGradleBuild(f folder) bool {
	_, found := f.above(gradleSettings)
	isBuildLogic := matches("buildSrc build-logic", path.Base(f.dir))
	return found && (isBuildLogic || !f.has(gradleSettings))
}

func gradleRecipe(f folder) recipe {
	r := recipe{needs: "gradle"}
	gradle := "gradle"
	if f.has("gradlew") {
		r.needs, gradle = "java", f.wrapper("gradlew")
	}
	gradle += " --no-daemon "
	build := f.text(f.glob("build.gradle build.gradle.kts")...)
	// The task check runs the tests and every linter that the build applies.
	runsCheck := slices.ContainsFunc(f.ciCalls(), func(c call) bool { return c.args[0] == "gradle" && c.hasFlag("check build") })
	if runsCheck || strings.Contains(build, "multiplatform") {
		r.add(testKind, gradle+"check")
		return r
	}
	for _, plugin := range []check{
		{kind: formatKind, name: "spotless", run: "spotlessCheck"},
		{kind: lintKind, name: "ktlint", run: "ktlintCheck"},
		{kind: lintKind, name: "detekt", run: "detekt"},
		{kind: lintKind, name: "checkstyle", run: "checkstyleMain"},
	} {
		if strings.Contains(build, plugin.name) || f.declares(plugin.name, "") {
			plugin.run = gradle + plugin.run
			r.checks = append(r.checks, plugin)
		}
	}
	r.add(testKind, gradle+"test")
	return r
}
