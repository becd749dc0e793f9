package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/batch"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/inspect"
	"github.com/larder-cache/larder/internal/paging"
)

func (s *Service) ensure(w http.ResponseWriter, r *http.Request) error {
	wait, polls, err := queryDuration(r, "wait")
	if err != nil {
		return err
	}
	req, err := readEnsure(w, r)
	if err != nil {
		return err
	}
	by := callerOf(r)
	if req.Set != "" && !req.DryRun {
		if err := by.mayMove(req.Set); err != nil {
			return err
		}
	}
	ticket, err := s.batches.Submit(r.Context(), req, batch.Caller{Name: by.name, Spender: by.spender(), Attended: isLocal(r)})
	if err != nil {
		return err
	}

	location := s.baseURL(r) + "/v1/batches/" + url.PathEscape(ticket.ID)
	b, err := s.await(r, ticket, wait, polls)
	if err != nil || b.Status == api.BatchRunning && !polls {
		// Not 503, which promises that nothing was accepted; and not 202, which `curl --fail` takes for success.
		w.Header().Set("Location", location)
		return problem(http.StatusGatewayTimeout, api.CodeUnavailable,
			fmt.Sprintf("the batch was accepted and will be finished, but this replica can no longer follow it: ask %s", location))
	}
	switch b.Status {
	case api.BatchRunning:
		w.Header().Set("Location", location)
		return writeJSON(w, http.StatusAccepted, b)
	case api.BatchFailed:
		return writeJSON(w, http.StatusUnprocessableEntity, b)
	default:
		return writeJSON(w, http.StatusOK, b)
	}
}

func (s *Service) plan(w http.ResponseWriter, r *http.Request) error {
	req, err := readEnsure(w, r)
	if err != nil {
		return err
	}
	plan, err := s.batches.Plan(r.Context(), req)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, api.Plan{Sets: []api.SetPlan{plan}})
}

func (s *Service) getBatch(w http.ResponseWriter, r *http.Request) error {
	wait, _, err := queryDuration(r, "wait")
	if err != nil {
		return err
	}
	id := param(r, "id")
	if !paging.Storable(id) {
		return inspect.ErrNoBatch
	}
	b, err := s.await(r, s.batches.Ticket(id), wait, true)
	if errors.Is(err, catalog.ErrNotFound) {
		return inspect.ErrNoBatch
	}
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, b)
}

// await returns a batch, with its links, once it ends, the wait (if limited) has passed, or the service stops.
func (s *Service) await(r *http.Request, ticket *batch.Ticket, wait time.Duration, limited bool) (api.Batch, error) {
	patience, giveUp := context.WithCancel(r.Context())
	defer giveUp()
	defer context.AfterFunc(s.stopping, giveUp)()
	if limited {
		defer time.AfterFunc(wait, giveUp).Stop()
	}
	b, err := ticket.Wait(r.Context(), patience.Done())
	for i, a := range b.Artifacts {
		switch {
		case a.SHA256.IsZero():
		case a.RepoID != "" && a.Chart == "":
			b.Artifacts[i].DownloadURL = inspect.MirrorURL(s.baseURL(r), a.RepoID)
		default:
			b.Artifacts[i].DownloadURL = s.downloadURL(r, a.SHA256, a.Filename)
		}
	}
	return b, err
}
