// Package api is Larder's HTTP interface as Go: the wire types, generated from openapi.yaml, and a client.
// It imports no database driver and no storage SDK, so another program can take it cheaply.
package api

import (
	_ "embed"
	"net/http"
	"strings"
)

//go:generate go run github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@v2.9.0 -config codegen.yaml openapi.yaml

//go:embed openapi.yaml
var openAPI string

// OpenAPI returns the OpenAPI document that describes the interface, as YAML.
func OpenAPI() string { return openAPI }

// Error returns the failure's message.
func (f *Failure) Error() string { return f.Message }

// Error returns the problem's detail, followed by a line for each bad field.
// When the service is at fault, it names the request, for whoever reads the log.
func (p *Problem) Error() string {
	var b strings.Builder
	b.WriteString(p.Detail)
	if p.Status >= http.StatusInternalServerError && p.RequestID != "" {
		b.WriteString(" (request " + p.RequestID + ")")
	}
	for _, e := range p.Errors {
		b.WriteString("\n  " + e.Pointer + ": " + e.Detail)
	}
	return b.String()
}
