package gitops

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/yamlfile"
)

// Manifest is the format of a larder.yaml.
const Manifest = "larder"

const manifestChoices = "larder.yaml, larder.yml or larder.json"

// manifestsAt returns path if it is a file, and otherwise the manifests in that folder.
func manifestsAt(path string) []string {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return []string{path}
	}
	var found []string
	for _, name := range []string{"larder.yaml", "larder.yml", "larder.json"} {
		if _, err := os.Lstat(filepath.Join(path, name)); !os.IsNotExist(err) {
			found = append(found, filepath.Join(path, name))
		}
	}
	return found
}

func claimsManifest(path string) bool { return len(manifestsAt(path)) > 0 }

// readManifest reads a larder.yaml, which is one batch.
func readManifest(path string, opts Options) (*Tree, error) {
	found := manifestsAt(path)
	if len(found) == 0 {
		return nil, nothingToRead(path, manifestChoices)
	}
	if len(found) > 1 {
		return nil, fmt.Errorf("both %s and %s exist; name the one to read", found[0], found[1])
	}
	t, b := newTree(Manifest), newBatch(found[0])
	if root, ok := t.open(found[0], b.Locate("")); ok {
		b.readTop(root)
	}
	if opts.Set != "" {
		b.Request.Set = opts.Set
		b.positions["/set"] = yamlfile.Position{File: "--set"}
	}
	t.Batches = []Batch{b}
	return t, t.err()
}

func (b *Batch) readTop(root yamlfile.Node) {
	top, ok := root.Mapping()
	if !ok {
		return
	}
	top.Only("set", "artifacts")
	b.Request.Set = filled(b.note("/set", top.Get("set")), "set is empty; give it a name, or leave the key out")

	list := b.note("/artifacts", top.Get("artifacts"))
	if list.IsNull() {
		// A file cut short must not pass for a wish to empty the set.
		list.Faultf(`no artifacts are listed; if none are meant, write "artifacts: []"`)
	}
	for i, item := range list.Items() {
		b.Request.Artifacts = append(b.Request.Artifacts, b.readArtifact(artifactPointer(i), item))
	}
}

func (b *Batch) readArtifact(pointer string, item yamlfile.Node) api.Artifact {
	fields, ok := b.note(pointer, item).Mapping()
	b.Places = append(b.Places, Place{fields: fields, urlKey: "url", hashKey: "sha256"})
	if !ok {
		return api.Artifact{}
	}
	field := func(key string) yamlfile.Node { return b.note(pointer+"/"+key, fields.Get(key)) }

	// An unknown key is likely to be the missing one, misspelt, and one message is enough.
	if fields.Only("name", "url", "mirrors", "sha256", "optional", "repo", "chart", "version") &&
		!field("url").Exists() && !field("sha256").Exists() && !field("repo").Exists() {
		item.Faultf("an artifact needs a url, a sha256, or both; or a repo")
	}
	name, _ := field("name").Text()
	a := api.Artifact{
		Name:     strings.TrimSpace(name),
		URL:      filled(field("url"), "url is empty"),
		SHA256:   readHash(field("sha256")),
		Repo:     filled(field("repo"), "repo is empty"),
		Chart:    filled(field("chart"), "chart is empty"),
		Version:  filled(field("version"), "version is empty"),
		Optional: field("optional").Bool(),
	}
	for i, mirror := range field("mirrors").Items() {
		a.Mirrors = append(a.Mirrors, filled(b.note(pointer+"/mirrors/"+strconv.Itoa(i), mirror), "a mirror is empty"))
	}
	return a
}

func readHash(n yamlfile.Node) digest.Digest {
	text := filled(n, "sha256 is empty; give the hash, or leave the key out to fetch without one")
	if text == "" {
		return digest.Digest{}
	}
	d, err := digest.Parse(text)
	if err != nil {
		n.Faultf("%v", err)
	}
	return d
}

// filled returns n's text without the space around it. A key written with no value is a fault:
// that is what an unset template variable leaves, and passing over it would silently unpin an artifact or drop a set.
func filled(n yamlfile.Node, complaint string) string {
	text, ok := n.Text()
	text = strings.TrimSpace(text)
	if ok && text == "" && n.Exists() {
		n.Faultf("%s", complaint)
	}
	return text
}
