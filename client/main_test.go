package client_test

import (
	"os"
	"testing"

	"github.com/parley-relay/parley/internal/testing/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }
