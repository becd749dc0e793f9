package batch

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
	"github.com/larder-cache/larder/internal/helm"
)

// The limits of a request.
const (
	maxArtifacts = 50_000
	maxMirrors   = 10
	maxInputs    = 100
)

// Request is an ensure request that has been checked, with a name for every artifact.
type Request struct {
	Set    string
	DryRun bool
	wire   api.EnsureRequest
	items  []item
}

// item is one artifact of a request.
type item struct {
	cache.Artifact
	ref      helm.Ref // zero unless it is a chart or an index
	name     string
	optional bool
	floating bool
	// A rendering has its chart's version, and inputs.
	version string
	inputs  catalog.Inputs
	// lostUserInfo says that a URL had user info when the batch was accepted by another process.
	lostUserInfo bool
}

// faults gathers the bad fields of a request.
type faults []api.FieldError

// add notes err, if it is not nil, against a field.
func (f *faults) add(pointer string, err error) {
	if err != nil {
		*f = append(*f, api.FieldError{Pointer: pointer, Detail: err.Error()})
	}
}

// addAt is add for a field of the artifact at index i.
func (f *faults) addAt(i int, field string, err error) {
	if err != nil {
		f.add(fmt.Sprintf("/artifacts/%d%s", i, field), err)
	}
}

// CheckCount refuses more artifacts than one batch may have. It stands apart from Parse so that
// it can be asked before a request is decoded.
func CheckCount(n int) error {
	if n > maxArtifacts {
		return fmt.Errorf("%d artifacts are more than the %d that one batch may have", n, maxArtifacts)
	}
	return nil
}

// Parse checks a request, and names every field that is wrong with it.
func Parse(wire api.EnsureRequest) (Request, []api.FieldError) {
	req := Request{Set: wire.Set, DryRun: wire.DryRun, wire: wire}
	var bad faults
	if wire.Set != "" {
		bad.add("/set", CheckSetName(wire.Set))
	}
	if wire.Artifacts == nil {
		bad.add("/artifacts", errors.New("the list of artifacts is missing; to empty a set, give an empty list"))
	}
	req.items = make([]item, len(wire.Artifacts))
	for i, a := range wire.Artifacts {
		req.items[i] = parseItem(a, i, &bad)
		req.items[i].Policy = cache.Policy{VerifyURL: wire.VerifyURLs, AllowStale: wire.AllowStale, Accept: a.Accept, WeakValidators: a.Accept != ""}
	}
	if req.Set == "" { // Only a set needs its names to differ.
		for i, it := range req.items {
			req.items[i].name = cmp.Or(it.name, it.candidate(0))
		}
	} else if checkUnique(req.items, &bad); len(bad) == 0 {
		deriveNames(req.items)
	}
	return req, bad
}

func parseItem(a api.Artifact, i int, bad *faults) item {
	it := item{Artifact: cache.Artifact{Digest: a.SHA256}, name: a.Name, optional: a.Optional, floating: a.Floating}
	if a.Name != "" {
		bad.addAt(i, "/name", checkName(a.Name))
	}
	if a.Accept != "" && (a.URL == "" || len(a.Accept) > 256 || !httpguts.ValidHeaderFieldValue(a.Accept)) {
		bad.addAt(i, "/accept", errors.New("must be a list of media types of up to 256 characters, and goes with a url"))
	}
	switch {
	case len(a.Inputs) > 0:
		it.version, it.inputs = a.Version, parseInputs(a, i, bad)
	case a.Repo != "" || a.Chart != "" || a.Version != "":
		it.ref, it.version = parseRef(a, i, bad), a.Version
	case a.URL == "" && len(a.Mirrors) > 0:
		bad.addAt(i, "/mirrors", errors.New("mirrors need a url to stand in for"))
	case a.URL == "" && !it.Pinned():
		bad.addAt(i, "", errors.New("an artifact needs a url, a sha256 or both; or a repo"))
	case len(a.Mirrors) > maxMirrors:
		bad.addAt(i, "/mirrors", fmt.Errorf("%d mirrors are more than the %d that an artifact may have", len(a.Mirrors), maxMirrors))
	case a.URL != "":
		u, err := fetch.ParseURL(a.URL)
		bad.addAt(i, "/url", err)
		it.URLs = append(it.URLs, u)
		for j, mirror := range a.Mirrors {
			u, err := fetch.ParseURL(mirror)
			bad.addAt(i, "/mirrors/"+strconv.Itoa(j), err)
			it.URLs = append(it.URLs, u)
		}
	}
	return it
}

func parseRef(a api.Artifact, i int, bad *faults) helm.Ref {
	ref := helm.Ref{Chart: a.Chart, Version: a.Version}
	var err error
	if a.Repo == "" {
		bad.addAt(i, "/repo", errors.New("a chart needs a repo"))
	} else if ref.Repo, err = helm.ParseRepo(a.Repo); err != nil {
		bad.addAt(i, "/repo", err)
	}
	if a.URL != "" || len(a.Mirrors) > 0 {
		bad.addAt(i, "/url", errors.New("a chart's repo says where it is, so it takes no url or mirrors"))
	}
	switch {
	case a.Chart != "" || a.Version != "":
		bad.addAt(i, "/chart", helm.CheckChart(a.Chart))
		bad.addAt(i, "/version", helm.CheckVersion(a.Version))
	case ref.IsRegistry():
		bad.addAt(i, "/chart", errors.New("a registry has no index, so an oci:// repo needs a chart and a version"))
	case !a.SHA256.IsZero():
		bad.addAt(i, "/sha256", errors.New("a repository's index changes, so it cannot be pinned; pin its charts"))
	}
	return ref
}

func parseInputs(a api.Artifact, i int, bad *faults) (inputs catalog.Inputs) {
	if a.SHA256.IsZero() || a.Name == "" || a.URL != "" || len(a.Mirrors) > 0 || a.Repo != "" || a.Chart != "" || len(a.Inputs) > maxInputs {
		bad.addAt(i, "/inputs", fmt.Errorf("a rendering has a name, a sha256, a version and up to %d inputs, and no url or repo", maxInputs))
		return nil
	}
	bad.addAt(i, "/version", helm.CheckVersion(a.Version))
	for j, in := range a.Inputs {
		if in.SHA256.IsZero() || len(in.Name) > 2*fetch.MaxURLLength || strings.ContainsFunc(in.Name, unicode.IsControl) {
			bad.addAt(i, "/inputs/"+strconv.Itoa(j), errors.New("an input needs a printable name and a sha256"))
		}
		inputs = append(inputs, catalog.Input(in))
	}
	return inputs
}

// ShowInputs returns the inputs of an entry as they travel.
func ShowInputs(inputs catalog.Inputs) (shown []api.Input) {
	for _, in := range inputs {
		shown = append(shown, api.Input(in))
	}
	return shown
}
