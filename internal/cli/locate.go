package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/yamlfile"
)

// locate turns the service's complaints about a request into faults of the files behind it.
func locate(err error, asked gitops.Batch) error { return locateBy(err, asked.Locate) }

// locateSubjects is locate for a request whose artifacts are subjects, one for one.
func locateSubjects(err error, subjects []subject) error {
	return locateBy(err, func(pointer string) (at yamlfile.Position) {
		var i int
		if _, err := fmt.Sscanf(pointer, "/artifacts/%d", &i); err == nil && i >= 0 && i < len(subjects) {
			at = subjects[i].at
		}
		return at
	})
}

func locateBy(err error, position func(pointer string) yamlfile.Position) error {
	problem, ok := errors.AsType[*api.Problem](err)
	if !ok || len(problem.Errors) == 0 {
		return err
	}
	var faults yamlfile.Faults
	for _, e := range problem.Errors {
		faults = append(faults, yamlfile.Fault{Position: position(e.Pointer), Cause: fieldCause(e)})
	}
	return faults.Err()
}

// fieldCause words a complaint about /artifacts/3/mirrors/0 as "mirrors: …".
func fieldCause(e api.FieldError) string {
	field := strings.TrimRight(e.Pointer, "/0123456789")
	if strings.HasSuffix(e.Pointer, "/sha256") {
		field = e.Pointer
	}
	field = field[strings.LastIndexByte(field, '/')+1:]
	if field == "" || field == "artifacts" {
		return e.Detail
	}
	return field + ": " + e.Detail
}
