module github.com/ralph/ralph

go 1.26.0

require (
	golang.org/x/sys v0.51.0
	golang.org/x/text v0.45.0
)

require github.com/yuin/goldmark v1.8.8
