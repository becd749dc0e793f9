package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/larder-cache/larder/internal/yamlfile"
)

// A severity is the kind of an annotation.
type severity string

const (
	severityError   severity = "error"
	severityWarning severity = "warning"
	severityNotice  severity = "notice"
)

var (
	escapeMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// complain prints what is wrong at a place, with a line for each detail. Under GitHub Actions it also annotates that line
// of the pull request. What several teams share is said once.
func (a *app) complain(level severity, at yamlfile.Position, lines ...string) {
	message := strings.Join(lines, "\n")
	key := at.String() + message
	if a.said[key] {
		return
	}
	a.said[key] = true
	for i, line := range lines {
		switch {
		case i > 0:
			a.stderr.linef("  %s", line)
		case at.File == "":
			a.stderr.linef("%s", line)
		default:
			a.stderr.linef("%s: %s", at, line)
		}
	}
	if os.Getenv("GITHUB_ACTIONS") == "true" && at.File != "" {
		a.stderr.linef("::%s file=%s,line=%d::%s", level, escapeProperty.Replace(inWorkspace(at.File)), max(at.Line, 1), escapeMessage.Replace(message))
	}
}

// complainOf complains of each fault as an error. A cause may have several lines.
func (a *app) complainOf(faults yamlfile.Faults) (reasons []string) {
	for _, f := range faults {
		a.complain(severityError, f.Position, strings.Split(strings.TrimSpace(f.Cause), "\n")...)
		reasons = append(reasons, f.Cause)
	}
	return reasons
}

// inWorkspace returns a path as an annotation wants it: from the top of the checkout.
func inWorkspace(path string) string {
	absolute, err := filepath.Abs(path)
	if err == nil {
		if relative, err := filepath.Rel(os.Getenv("GITHUB_WORKSPACE"), absolute); err == nil && filepath.IsLocal(relative) {
			path = relative
		}
	}
	return filepath.ToSlash(path)
}
