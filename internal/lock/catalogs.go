package lock

import (
	"cmp"
	"context"
	"io"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/chartindex"
	"github.com/larder-cache/larder/internal/pypi"
)

// openCatalogs revalidates every index and page once, in one batch, and reads them.
func (r *resolution) openCatalogs(ctx context.Context) error {
	var req api.EnsureRequest
	var askers []want
	asked := make([]int, len(r.wants))
	for i, w := range r.wants {
		a := api.Artifact{Repo: w.Repo}
		if w.Package != "" {
			a.URL, _ = pypi.PageURL(w.Index, w.Package) // wantsOf has checked it.
			a.Accept = pypi.Accept
		} else if w.Chart == "" || chartindex.IsOCI(w.identity.Repo) {
			continue
		}
		asked[i] = len(askers)
		req.Artifacts, askers = append(req.Artifacts, a), append(askers, w)
	}
	results, err := r.ensure(ctx, req, askers)
	if err != nil {
		return err
	}

	r.catalogs = make([]catalog, len(r.wants))
	indexes := map[digest.Digest]*chartindex.Index{}
	for i, w := range r.wants {
		switch {
		case w.Package != "":
			page := results[asked[i]]
			r.catalogs[i], err = r.openProject(ctx, w, page.SHA256, cmp.Or(page.Location, withoutUser(req.Artifacts[asked[i]].URL)))
		case w.Chart != "" && chartindex.IsOCI(w.identity.Repo):
			r.catalogs[i], err = r.openRegistry(ctx, w)
		case w.Chart != "":
			d := results[asked[i]].SHA256
			if indexes[d] == nil {
				indexes[d], err = read(ctx, r, w, d, func(text *io.SectionReader) (*chartindex.Index, error) { return chartindex.Read(text) })
			}
			r.catalogs[i] = &indexedChart{r, w, indexes[d]}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
