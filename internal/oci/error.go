package oci

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/larder-cache/larder/internal/fetch"
)

// faultf is a failure that asking again would not mend.
func faultf(format string, args ...any) error {
	return &fetch.Error{Kind: fetch.Origin, Err: fmt.Errorf(format, args...)}
}

func tooLargef(format string, args ...any) error {
	return &fetch.Error{Kind: fetch.TooLarge, Err: fmt.Errorf(format, args...)}
}

func unauthorized() error {
	return &fetch.Error{Kind: fetch.Origin, Status: http.StatusUnauthorized, Err: errors.New(
		"the registry answered 401 Unauthorized; check the chart's path, and the username and password in --origins")}
}

// explain puts an error of oras in our own words. Its own quote the registry, which can echo a credential.
func explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if e, ok := errors.AsType[*fetch.Error](err); ok {
		return e
	}
	// The transport lets no failing status through but 401.
	if errors.As(err, new(*errcode.ErrorResponse)) || errors.Is(err, auth.ErrBasicCredentialNotFound) {
		return unauthorized()
	}
	if strings.HasSuffix(err.Error(), "uses http but registry was contacted over https") { // oras gives it no type.
		return &fetch.Error{Kind: fetch.Denied, Err: errors.New("refused to go from an https registry to a token service on plain http")}
	}
	return faultf("the registry or its token service sent an answer that is malformed or too long")
}

// missing says what a 404 means, and leaves any other error alone.
func missing(err error, what string) error {
	if e, ok := errors.AsType[*fetch.Error](err); ok && e.Status == http.StatusNotFound {
		return &fetch.Error{Kind: fetch.Origin, Status: e.Status, Err: fmt.Errorf("the registry has no %s", what)}
	}
	return err
}
