package gitops

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"github.com/larder-cache/larder/internal/yamlfile"
)

var variable = regexp.MustCompile(`\\\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}`)

// expand fills in variables as fleetctl does. Those that are not set stay as written, and are returned.
func expand(text string) (result string, unset []string) {
	result = variable.ReplaceAllStringFunc(text, func(match string) string {
		if match == `\$` {
			return "$"
		}
		groups := variable.FindStringSubmatch(match)
		name := cmp.Or(groups[1], groups[2])
		if strings.HasPrefix(name, "FLEET_VAR_") { // The Fleet server fills these in.
			return match
		}
		value, ok := os.LookupEnv(name)
		if !ok {
			unset = append(unset, name)
			return match
		}
		return value
	})
	return result, unset
}

// expanded returns the text of a path, URL or hash: the only values whose variables must be set.
// After a fault it returns "".
func expanded(n yamlfile.Node) string {
	written, _ := n.Text()
	text, unset := expand(written)
	for _, name := range unset {
		n.Faultf("the variable $%s is not set", name)
	}
	if len(unset) > 0 {
		return ""
	}
	// CI gives an empty value for a secret that it lacks, and an empty hash would unpin the package.
	if text = strings.TrimSpace(text); text == "" && strings.TrimSpace(written) != "" {
		n.Faultf("%s is empty", strings.TrimSpace(written))
	}
	return text
}
