package server_test

import (
	"os"
	"testing"

	"github.com/parley-relay/parley/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }
