package chartindex

import (
	"os"
	"testing"

	"github.com/larder-cache/larder/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }
