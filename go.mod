module github.com/ralph/ralph

go 1.26
