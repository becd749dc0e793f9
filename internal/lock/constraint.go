package lock

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"
)

var (
	branch     = regexp.MustCompile(`^v?\d+(\.\d+)?$`)
	oneVersion = regexp.MustCompile(`^(=+\s*v?\d+(\.\d+){0,2}|v?\d+\.\d+\.\d+)([-+][\w.+-]+)?$`)
)

// chartConstraint reads a chart's version: a branch, an exact version or one of helm's ranges.
func chartConstraint(text string) (allows func(string) bool, exact bool, err error) {
	if oneVersion.MatchString(text) {
		wanted, err := semver.NewVersion(strings.TrimLeft(text, "= "))
		return func(version string) bool {
			v, err := semver.NewVersion(version)
			return err == nil && v.Equal(wanted) && (wanted.Metadata() == "" || v.Metadata() == wanted.Metadata())
		}, true, err
	}
	if branch.MatchString(text) {
		text += ".x"
	}
	allows, err = semverRange(cmp.Or(text, "*"))
	if err != nil {
		err = fmt.Errorf("%q is not a branch (18.1), an exact version (18.1.0) or a range (>=18 <20)", text)
	}
	return allows, false, err
}

func semverRange(text string) (func(string) bool, error) {
	constraint, err := semver.NewConstraint(text)
	return func(version string) bool {
		v, parseErr := semver.NewVersion(version)
		return err == nil && parseErr == nil && constraint.Check(v)
	}, err
}
