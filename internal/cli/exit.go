package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/yamlfile"
)

const (
	exitDone      = 0
	exitFailed    = 1 // The command ran, and the answer is no.
	exitCannotRun = 2
)

// errFailed ends a command with [exitFailed] once it has reported why. Any other error is [exitCannotRun].
var errFailed = errors.New("failed")

// refusedError is an errFailed whose reasons have been printed. A JSON document repeats them.
type refusedError []string

func (refusedError) Error() string { return errFailed.Error() }
func (refusedError) Unwrap() error { return errFailed }

// refuse prints a reason, and returns it as an error.
func (a *app) refuse(format string, args ...any) error {
	a.stderr.linef(format, args...)
	return refusedError{fmt.Sprintf(format, args...)}
}

// failedArtifacts gives a reason for each artifact that failed.
func failedArtifacts(results []api.Result) (reasons refusedError) {
	for _, r := range results {
		if r.Status == api.ResultFailed {
			reasons = append(reasons, r.Name+": "+r.Error.Message)
		}
	}
	return reasons
}

// fail ends a command that has said why with [exitFailed], after its document if --json asks for one.
func (a *app) fail(document any) error { return errors.Join(a.show(document, func() {}), errFailed) }

// failIfRefused makes an error that is about a blob, rather than about running at all, exit status 1.
func (a *app) failIfRefused(err error) error {
	f := asFailure(err)
	if f == nil {
		return err
	}
	a.stderr.linef("%s", f.Message)
	return a.fail(map[string]*api.Failure{"error": f})
}

// exitStatus ends a command with the status of a program that it ran, which has spoken for itself.
type exitStatus int

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// exit reports err, and returns the exit status that it stands for.
func (a *app) exit(err error) int {
	if err == nil {
		return exitDone
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if errors.Is(err, errFailed) {
		return exitFailed
	}
	if faults, ok := errors.AsType[yamlfile.Faults](err); ok {
		a.complainOf(faults)
		return exitCannotRun
	}
	for line := range strings.SplitSeq("larder: "+strings.TrimSpace(err.Error()), "\n") {
		a.stderr.linef("%s", strings.ReplaceAll(line, "\t", "  "))
	}
	if p, ok := errors.AsType[*api.Problem](err); ok && p.Code == api.CodeUnauthorized && a.token == "" {
		a.stderr.linef("Give a token with --token or LARDER_TOKEN.")
	}
	return exitCannotRun
}

// asFailure returns err as the failure of one blob, or nil if it says nothing about the blob: a server out of reach, say.
func asFailure(err error) *api.Failure {
	if f, ok := errors.AsType[*api.Failure](err); ok {
		return f
	}
	if p, ok := errors.AsType[*api.Problem](err); ok {
		switch p.Code {
		case api.CodeNotFound, api.CodeNotCached, api.CodeHashMismatch, api.CodeTooLarge, api.CodeConflict:
			return &api.Failure{Code: p.Code, Message: p.Detail}
		default:
		}
	}
	return nil
}
