package pypi

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

const maxMetadataMiB = 16

// Requirement is what a release needs of another project.
type Requirement struct {
	Name string // normalised
	Text string // as written, without its marker

	// Allows admits pre-releases within the range, since the manifest decides about those.
	Allows func(version string) bool
}

// ReadMetadata returns the Requires-Dist of a METADATA or PKG-INFO file of up to 16 MiB.
// A requirement that only an extra asks for is dropped. Other markers are evaluated for
// CPython 3.13 on x86-64 Linux, so that alternatives by Python version do not contradict
// each other.
func ReadMetadata(r io.Reader) ([]Requirement, error) {
	lines, err := requiresDist(r)
	if err != nil {
		return nil, err
	}
	return parseRequirements(lines)
}

func readText(r io.Reader) (string, error) {
	text, err := io.ReadAll(decoded(limited(r, "it", maxMetadataMiB)))
	if err != nil {
		return "", fmt.Errorf("read metadata: %w", err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n"), nil
}

var unfold = strings.NewReplacer("\n ", " ", "\n\t", " ")

// requiresDist returns the values of that header. It does not use net/mail, which refuses
// the unindented lines that old build tools left in a licence's text.
func requiresDist(r io.Reader) ([]string, error) {
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	header, _, _ := strings.Cut(strings.TrimSpace(text), "\n\n")
	var values []string
	isMetadata := false
	for line := range strings.Lines(unfold.Replace(header)) {
		switch key, value, _ := strings.Cut(line, ":"); strings.ToLower(key) {
		case "metadata-version", "name":
			isMetadata = true
		case "requires-dist":
			values = append(values, strings.TrimSpace(value))
		}
	}
	if !isMetadata {
		return nil, fmt.Errorf("not package metadata, which has a Metadata-Version or a Name: it begins %.40q", header)
	}
	return values, nil
}

func parseRequirements(lines []string) ([]Requirement, error) {
	var all []Requirement
	for _, line := range lines {
		r, applies, err := parseRequirement(line)
		if err != nil {
			return nil, fmt.Errorf("requirement %.200q: %w", line, err)
		}
		if applies {
			all = append(all, r)
		}
	}
	return all, nil
}

// requirementSyntax captures the text, the name, the specifiers with or without brackets,
// and the marker. An address after @ may itself hold a semicolon.
var requirementSyntax = regexp.MustCompile(`^((` + namePattern + `)\s*(?:\[[^\]]*\])?\s*` +
	`(?:@\s*\S*[^\s;]|\(([^;()]*)\)|([^;()]*)))\s*(?:;(.*))?$`)

func parseRequirement(line string) (r Requirement, applies bool, err error) {
	m := requirementSyntax.FindStringSubmatch(line)
	if m == nil {
		return r, false, errors.New("want a name, then versions, then perhaps a marker")
	}
	text, name, versions, marker := m[1], m[2], cmp.Or(m[3], m[4]), m[5]
	if marker != "" {
		if applies, err := evaluateMarker(marker); err != nil || !applies {
			return r, false, err
		}
	}
	all, err := parseSpecifiers(versions)
	if err != nil {
		return r, false, err
	}
	return Requirement{Normalize(name), strings.TrimSpace(text), Constraint{all, true}.Allows}, true, nil
}
