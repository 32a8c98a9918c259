package relay_test

import (
	"os"
	"testing"

	"github.com/parley-relay/parley/internal/testing/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// Every door must carry these digits unchanged.
const exactNumbers = `{"id":9007199254740993,"n":1.10}`
