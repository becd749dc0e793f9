package web

import (
	"context"
	"fmt"
	"strconv"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/paging"
	"github.com/larder-cache/larder/internal/setdiff"
)

func sets(ctx context.Context, v visit) (frame[[]api.Revision], error) {
	list, err := v.Sets(ctx, "", v.page)
	return frame[[]api.Revision]{Title: "Sets", Section: "sets", Next: v.next(list.Next), Body: list.Sets}, err
}

// revision reads the set that the visit names, at the revision in a parameter or else the current one.
func (v visit) revision(ctx context.Context, parameter string) (api.Set, error) {
	var number uint64
	if text := v.query.Get(parameter); text != "" {
		var err error
		if number, err = strconv.ParseUint(text, 10, 31); err != nil {
			return api.Set{}, &api.Failure{Code: api.CodeInvalidRequest, Message: parameter + " must be the number of a revision"}
		}
	}
	return v.Set(ctx, v.query.Get("name"), int(number))
}

type setBody struct {
	api.Set
	History        []api.Revision
	Newest, Oldest int
}

func set(ctx context.Context, v visit) (f frame[setBody], err error) {
	shown, err := v.revision(ctx, "revision")
	if err != nil {
		return f, err
	}
	history, err := v.Revisions(ctx, shown.Name, paging.Page{Limit: 100})
	if err != nil {
		return f, err
	}
	revisions := history.Revisions
	b := setBody{Set: shown, History: revisions, Newest: revisions[0].Revision, Oldest: revisions[len(revisions)-1].Revision}
	var next string
	b.Artifacts, next, err = paging.Cut(v.page, shown.Artifacts)
	v.query.Set("revision", strconv.Itoa(shown.Revision)) // The set may move between pages.
	return frame[setBody]{Title: shown.Name, Section: "sets", Next: v.next(next), Body: b}, err
}

type changesBody struct {
	Name     string
	From, To int
	Changes  []api.Change
}

func changes(ctx context.Context, v visit) (f frame[changesBody], err error) {
	from, err := v.revision(ctx, "from")
	if err != nil {
		return f, err
	}
	to, err := v.revision(ctx, "to")
	if err != nil {
		return f, err
	}
	list, next, err := paging.Cut(v.page, setdiff.Compare(from.Artifacts, to.Artifacts))
	return frame[changesBody]{
		Title: fmt.Sprintf("%s, revision %d to %d", to.Name, from.Revision, to.Revision), Section: "sets", Next: v.next(next),
		Body: changesBody{to.Name, from.Revision, to.Revision, list},
	}, err
}
