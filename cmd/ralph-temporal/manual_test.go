package main

import (
	"testing"

	"github.com/ralph/ralph/internal/manualtest"
)

func TestTheManualsCommandsParse(t *testing.T) { manualtest.CommandsParse(t, commands) }
