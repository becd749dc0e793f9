package gitops

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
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

// IsManifest reports whether path is a larder.yaml by its content, or a folder that has one.
func IsManifest(path string) bool {
	if isDir(path) {
		return claimsManifest(path)
	}
	// Looking into a pipe would use it up.
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && (strings.EqualFold(stem(path), "larder") || topKeys(path, "artifacts"))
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
		t.Manifest, t.KubeVersion = found[0], b.readTop(root)
	}
	if opts.Set != "" {
		b.Request.Set = opts.Set
		b.positions["/set"] = yamlfile.Position{File: "--set"}
	}
	t.Batches = []Batch{b}
	return t, t.err()
}

func (b *Batch) readTop(root yamlfile.Node) (kubeVersion string) {
	top, ok := root.Mapping()
	if !ok {
		return ""
	}
	top.Only("set", "kubeVersion", "artifacts")
	b.Request.Set = filled(b.note("/set", top.Get("set")), "set is empty; give it a name, or leave the key out")

	list := b.note("/artifacts", top.Get("artifacts"))
	if list.IsNull() {
		// A file cut short must not pass for a wish to empty the set.
		list.Faultf(`no artifacts are listed; if none are meant, write "artifacts: []"`)
	}
	for i, item := range list.Items() {
		b.Request.Artifacts = append(b.Request.Artifacts, b.readArtifact(artifactPointer(i), item))
	}
	return filled(b.note("/kubeVersion", top.Get("kubeVersion")), "kubeVersion is empty")
}

func (b *Batch) readArtifact(pointer string, item yamlfile.Node) api.Artifact {
	fields, ok := b.note(pointer, item).Mapping()
	b.Places = append(b.Places, Place{fields: fields, urlKey: "url", hashKey: "sha256"})
	if !ok {
		return api.Artifact{}
	}
	field := func(key string) yamlfile.Node { return b.note(pointer+"/"+key, fields.Get(key)) }

	// An unknown key is likely to be the missing one, misspelt, and one message is enough.
	if fields.Only(artifactKeys...) {
		checkKind(item, fields)
	}
	b.Places[len(b.Places)-1].Spec = Spec{
		Index:   filled(field("index"), "index is empty"),
		Package: filled(field("package"), "package is empty"),
		Core:    field("core").Bool(),
		Release: readRelease(fields),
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

var artifactKeys = append([]string{"name", "url", "mirrors", "sha256", "optional", "repo", "chart", "index", "package", "version", "core"}, releaseKeys...)

// kinds are the things that an artifact can be. The first whose mark it has is what it is.
var kinds = []struct {
	what         string
	marks, needs []string
	may          []string
}{
	{"a package", []string{"index", "package"}, []string{"index", "package"}, []string{"version", "core", "sha256"}},
	{"a chart", []string{"chart"}, []string{"repo", "chart"}, append([]string{"version", "core", "sha256"}, releaseKeys...)},
	{"a repo with no chart", []string{"repo"}, []string{"repo"}, nil},
	{"a file", []string{"url", "sha256"}, nil, []string{"url", "mirrors", "sha256"}},
}

// checkKind refuses keys that do not go together, since one of them would be passed over.
func checkKind(item yamlfile.Node, fields yamlfile.Mapping) {
	has := func(key string) bool { return fields.Get(key).Exists() }
	for _, kind := range kinds {
		if !slices.ContainsFunc(kind.marks, has) {
			continue
		}
		for _, key := range kind.needs {
			if !has(key) {
				item.Faultf("%s needs the key %s", kind.what, key)
			}
		}
		for _, key := range fields.Keys() {
			if key != "name" && key != "optional" && !slices.Contains(kind.needs, key) && !slices.Contains(kind.may, key) {
				fields.Get(key).Faultf("%s takes no %s", kind.what, key)
			}
		}
		return
	}
	item.Faultf("an artifact needs a url, a sha256, a repo or an index")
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
