package gitops

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/yamlfile"
)

const alwaysDownloadKey = "always_download"

// A teamReader gathers the artifacts of one team. Keys that it does not know are Fleet's business, and no fault.
type teamReader struct {
	Batch

	tree *Tree
	file string
}

func (r *teamReader) readSoftware(software yamlfile.Node) {
	packages := software
	if !software.IsList() {
		kinds, _ := software.Mapping()
		packages = kinds.Get("packages")
		for key, noun := range map[string]string{"fleet_maintained_apps": "Fleet-maintained app", "app_store_apps": "App Store app"} {
			if n := len(kinds.Get(key).Items()); n > 0 {
				r.tree.Skipped[noun] += n
			}
		}
		// Fleet would refuse any other, and passing over a misspelt "packages" would empty the set.
		if !packages.Exists() {
			kinds.Only("packages", "fleet_maintained_apps", "app_store_apps")
		}
	}
	for _, item := range packages.Items() {
		fields, ok := item.Mapping()
		switch path := fields.Get("path"); {
		case !ok:
		case path.IsNull():
			r.addPackage(item, Place{}, "")
		case !fields.Get("url").IsNull() || !fields.Get("hash_sha256").IsNull():
			item.Faultf("a package has either a path, or a url and hash_sha256, not both")
		default:
			r.readPackageFile(path)
		}
	}
}

// follow opens the file that a path key names, and returns the start of a place in it.
func (r *teamReader) follow(path yamlfile.Node, text string) (root yamlfile.Node, place Place, ok bool) {
	if text == "" {
		return root, place, false
	}
	root, ok = r.tree.open(beside(r.file, text), path.Position())
	return root, Place{Via: path.Position(), absolute: filepath.IsAbs(text)}, ok
}

func (r *teamReader) readPackageFile(path yamlfile.Node) {
	text := expanded(path)
	if slices.Contains([]string{".sh", ".ps1", ".py"}, strings.ToLower(filepath.Ext(text))) {
		r.tree.Skipped["script package"]++
		return
	}
	root, place, ok := r.follow(path, text)
	if !ok {
		return
	}
	packages, name := []yamlfile.Node{root}, stem(text)
	if root.IsList() {
		packages = root.Items()
	}
	if len(packages) > 1 {
		name = ""
	}
	for _, item := range packages {
		r.addPackage(item, place, name)
	}
}

func (r *teamReader) addPackage(item yamlfile.Node, place Place, name string) {
	fields, ok := item.Mapping()
	if !ok {
		return
	}
	url, hash := fields.Get("url"), fields.Get("hash_sha256")
	place.fields, place.urlKey, place.hashKey = fields, "url", "hash_sha256"
	place.floats = fields.Get(alwaysDownloadKey).Bool()
	// A hash alone means "already uploaded to Fleet", so it is no failure if we lack it.
	a := api.Artifact{Name: name, URL: expanded(url), Optional: isBlank(url)}
	if text := expanded(hash); text != "" {
		var err error
		if a.SHA256, err = digest.Parse(text); err != nil {
			hash.Faultf("%v", err)
		}
	}
	switch {
	case isBlank(url) && isBlank(hash):
		item.Faultf("a package needs a url, a hash_sha256, or both")
	case place.floats && !isBlank(hash):
		hash.Faultf("Fleet allows no hash_sha256 beside always_download")
	}
	at := url
	if isBlank(url) {
		at = hash
	}
	r.add(a, at, place)
}

func isBlank(n yamlfile.Node) bool {
	text, ok := n.Text()
	return ok && strings.TrimSpace(text) == ""
}

func (r *teamReader) readControls(controls yamlfile.Node) {
	var place Place
	fields, _ := controls.Mapping()
	if path := fields.Get("path"); !path.IsNull() {
		var ok bool
		if controls, place, ok = r.follow(path, expanded(path)); !ok {
			return
		}
		fields, _ = controls.Mapping()
	}
	for _, at := range [][2]string{
		{"macos_setup", "bootstrap_package"},
		{"setup_experience", "bootstrap_package"},
		{"setup_experience", "macos_bootstrap_package"},
	} {
		place.fields, _ = fields.Get(at[0]).Mapping()
		place.urlKey = at[1]
		if url := place.fields.Get(place.urlKey); !isBlank(url) {
			r.add(api.Artifact{URL: expanded(url)}, url, place)
		}
	}
}

func (r *teamReader) add(a api.Artifact, at yamlfile.Node, place Place) {
	r.note(artifactPointer(len(r.Places)), at)
	r.Request.Artifacts, r.Places = append(r.Request.Artifacts, a), append(r.Places, place)
}

// nameArtifacts settles the names that come from files. Such a name stays when the package's version changes;
// where two different packages want one, both leave it to the service to name them after their URLs.
func (r *teamReader) nameArtifacts() {
	type identity struct {
		url    string
		digest digest.Digest
	}
	artifacts := r.Request.Artifacts
	names, owners := map[identity]string{}, map[string]int{}
	for _, a := range artifacts {
		if id := (identity{a.URL, a.SHA256}); names[id] == "" && a.Name != "" {
			names[id] = a.Name
			owners[a.Name]++
		}
	}
	for i, a := range artifacts {
		if artifacts[i].Name = names[identity{a.URL, a.SHA256}]; owners[artifacts[i].Name] > 1 {
			artifacts[i].Name = ""
		}
	}
}
