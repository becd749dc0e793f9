// Package gitops holds the readers, which turn the files of a repository into batches of artifacts.
// It remembers which line named what, and knows nothing of how artifacts are fetched. The rules for
// URLs and names are the service's alone; [Batch.Locate] leads from its verdict back to the file.
package gitops

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// Options adjust how a path is read.
type Options struct {
	// Format is one of [Formats]. Default: the first that recognises the path.
	Format string
	// Set replaces the set that a manifest names, and is the prefix of those of a Fleet tree.
	Set string
	// HelmfileFlags go to "helmfile build", should a helmfile tree be templated.
	HelmfileFlags []string
	// RemoteHelmfiles lets "helmfile build" fetch remote helmfiles even for a tree that is not templated.
	RemoteHelmfiles bool
}

// A reader understands one layout of files.
type reader struct {
	format string
	// expects describes the layout to someone whose folder lacks it.
	expects string
	// claims reports whether path looks like this reader's work.
	claims func(path string) bool
	read   func(path string, opts Options) (*Tree, error)
}

// readers are tried in order. The manifest's takes any single file, so it stands last.
var readers = []reader{
	{format: Helmfile, expects: helmfileChoices, claims: claimsHelmfile, read: readHelmfile},
	{format: Fleet, expects: fleetChoices, claims: claimsFleet, read: readFleet},
	{format: Manifest, expects: manifestChoices, claims: claimsManifest, read: readManifest},
}

// Formats returns the values that [Options.Format] may have.
func Formats() []string {
	formats := make([]string, len(readers))
	for i, r := range readers {
		formats[i] = r.format
	}
	return formats
}

// Read returns what the file or folder at path asks for.
// Faults in the files come all at once, as a yamlfile.Faults.
func Read(path string, opts Options) (*Tree, error) {
	if _, err := os.Stat(path); os.IsNotExist(err) {
		return nil, fmt.Errorf("%s: no such file or folder", path)
	} else if err != nil {
		return nil, err
	}
	var expected []string
	for _, r := range readers {
		if opts.Format == r.format || opts.Format == "" && r.claims(path) {
			return r.read(path, opts)
		}
		expected = slices.Insert(expected, 0, r.expects) // the commonest first
	}
	if opts.Format != "" {
		return nil, fmt.Errorf("unknown format %q; the formats are: %s", opts.Format, strings.Join(Formats(), ", "))
	}
	return nil, nothingToRead(path, strings.Join(expected, ", nor "))
}

func nothingToRead(dir, expected string) error {
	return fmt.Errorf("the folder %q has no %s", dir, expected)
}
