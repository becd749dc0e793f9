package fetch

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/larder-cache/larder/internal/yamlfile"
)

var reference = regexp.MustCompile(`\$\$|\$\{(?:([A-Za-z_][A-Za-z0-9_]*)\})?`)

// expanded returns n's text with each ${VAR} filled in and each $$ halved. What a variable holds is not read again.
func expanded(n yamlfile.Node) (text string, ok bool) {
	text, ok = n.Text()
	text = reference.ReplaceAllStringFunc(text, func(ref string) string {
		value, err := valueOf(ref)
		if err != nil {
			n.Faultf("%v", err)
			ok = false
		}
		return value
	})
	return text, ok
}

func valueOf(ref string) (string, error) {
	switch ref {
	case "$$":
		return "$", nil
	case "${":
		return "", errors.New("a variable is written ${NAME}; write $$ for a dollar sign")
	}
	name := strings.Trim(ref, "${}")
	value := os.Getenv(name)
	if strings.TrimSpace(value) == "" {
		return "", fmt.Errorf("the environment variable %s is unset or empty", name)
	}
	return value, nil
}

var (
	quotedValue = regexp.MustCompile(`(not|tag|anchor|alias) ("(?:[^"\\]|\\.)*"|'.*')`)
	// A key that is no word is often a key and its value, with no space after the colon.
	quotedPair = regexp.MustCompile(`(key "[A-Za-z_-]*)[^A-Za-z_"-](?:[^"\\]|\\.)*"`)
)

// withoutValues takes the file's own text out of faults: a slip can put a credential anywhere.
func withoutValues(err error) error {
	faults, ok := errors.AsType[yamlfile.Faults](err)
	if !ok {
		return err
	}
	for i := range faults {
		cause := quotedValue.ReplaceAllString(faults[i].Cause, `$1 "`+masked+`"`)
		faults[i].Cause = quotedPair.ReplaceAllString(cause, `$1`+masked+`"`)
	}
	return faults
}
