package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/larder-cache/larder/api"
)

func writeJSON[Body any](w http.ResponseWriter, status int, body Body) error {
	return writeAs(w, "application/json", status, body)
}

func writeAs[Body any](w http.ResponseWriter, mediaType string, status int, body Body) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	data = append(data, '\n')
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	w.WriteHeader(status)
	_, err = w.Write(data)
	return err
}

func writeText(w http.ResponseWriter, mediaType, text string) error {
	w.Header().Set("Content-Type", mediaType)
	_, err := fmt.Fprint(w, text)
	return err
}

func problem(status int, code api.Code, detail string) *api.Problem {
	return &api.Problem{Title: http.StatusText(status), Status: status, Code: code, Detail: detail}
}

func invalid(detail string) *api.Problem {
	return problem(http.StatusBadRequest, api.CodeInvalidRequest, detail)
}

func notFound(detail string) *api.Problem {
	return problem(http.StatusNotFound, api.CodeNotFound, detail)
}

// failureStatuses gives the status for a failure met outside a batch. Any other is the origin's doing.
var failureStatuses = map[api.Code]int{
	api.CodeInvalidRequest: http.StatusBadRequest,
	api.CodeNotFound:       http.StatusNotFound,
	api.CodeNotCached:      http.StatusNotFound,
	api.CodeConflict:       http.StatusConflict,
	api.CodeTooLarge:       http.StatusRequestEntityTooLarge,
	api.CodeHashMismatch:   http.StatusUnprocessableEntity,
	api.CodeStorageError:   http.StatusServiceUnavailable,
}

// asProblem returns the answer to an error. One that is neither a problem nor a failure came from the catalog or the store.
func asProblem(err error) api.Problem {
	p, ok := errors.AsType[*api.Problem](err)
	if f, isFailure := errors.AsType[*api.Failure](err); !ok && isFailure {
		status, known := failureStatuses[f.Code]
		if !known {
			status = http.StatusBadGateway
		}
		p = problem(status, f.Code, f.Message)
	} else if !ok {
		p = problem(http.StatusServiceUnavailable, api.CodeUnavailable, err.Error())
	}
	return *p
}

func writeProblem(w http.ResponseWriter, p api.Problem) {
	w.Header().Del("Content-Disposition")
	if p.Status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "5")
	}
	_ = writeAs(w, "application/problem+json", p.Status, p) // The client has gone.
}
