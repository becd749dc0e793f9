package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/batch"
)

const (
	maxBodySize = 32 << 20
	// maxFieldErrors keeps the answer to a request that is wrong throughout from being larger than the request.
	maxFieldErrors = 1000
)

// readBody returns a JSON body as UTF-8, however Windows saved it.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	tooLarge := problem(http.StatusRequestEntityTooLarge, api.CodeTooLarge, fmt.Sprintf("the request's body is over the limit of %d MiB", maxBodySize>>20))
	if r.ContentLength > maxBodySize {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodySize))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge
	}
	if err != nil {
		return nil, invalid("read the request's body: " + err.Error())
	}
	if len(body) > 0 && body[0] >= utf8.RuneSelf {
		body, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	}
	if err != nil || !utf8.Valid(body) {
		return nil, invalid("the request's body is not valid UTF-8")
	}
	if len(body) == 0 {
		body = []byte("{}")
	}
	return body, nil
}

func checkSyntax(body []byte) error {
	err := json.Unmarshal(body, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return invalid(fmt.Sprintf("the request's body is not JSON: line %d: %v", 1+bytes.Count(body[:syntax.Offset], []byte("\n")), err))
	}
	return nil
}

// readJSON reads a small request, and names every field that cannot be read.
func readJSON[T any](w http.ResponseWriter, r *http.Request) (req T, err error) {
	body, err := readBody(w, r)
	if err = cmp.Or(err, checkSyntax(body)); err != nil {
		return req, err
	}
	if bad := decodeFields(body, &req, ""); len(bad) > 0 {
		return req, malformed(bad)
	}
	return req, nil
}

// readEnsure reads and checks the body of an ensure request.
func readEnsure(w http.ResponseWriter, r *http.Request) (batch.Request, error) {
	body, err := readBody(w, r)
	if err != nil {
		return batch.Request{}, err
	}
	if err := checkCount(body); err != nil {
		return batch.Request{}, malformed([]api.FieldError{{Pointer: "/artifacts", Detail: err.Error()}})
	}
	var wire api.EnsureRequest
	var unreadable []api.FieldError
	if decodeStrictly(body, &wire) != nil {
		if err := checkSyntax(body); err != nil {
			return batch.Request{}, err
		}
		wire, unreadable = diagnoseEnsure(body)
	}
	req, bad := batch.Parse(wire)
	// A field that could not be read would be named a second time, as missing.
	bad = slices.DeleteFunc(bad, func(e api.FieldError) bool {
		return slices.ContainsFunc(unreadable, func(u api.FieldError) bool {
			return u.Pointer == "" || u.Pointer == e.Pointer || strings.HasPrefix(u.Pointer, e.Pointer+"/")
		})
	})
	if bad = append(unreadable, bad...); len(bad) > 0 {
		return req, malformed(bad)
	}
	return req, nil
}

// checkCount counts the artifacts without keeping anything: decoded, a body of "{}," would grow sixtyfold.
func checkCount(body []byte) error {
	if batch.CheckCount(bytes.Count(body, []byte(","))+1) == nil {
		return nil // No list in it can be too long.
	}
	var outline struct{ Artifacts []struct{} }
	_ = json.Unmarshal(body, &outline) // Whatever else is wrong is found next.
	return batch.CheckCount(len(outline.Artifacts))
}

// diagnoseEnsure reads what it can of a request, and names the fields that it cannot.
func diagnoseEnsure(body []byte) (api.EnsureRequest, []api.FieldError) {
	// The outer field hides the embedded one, which leaves the artifacts to be read one by one.
	var outline struct {
		api.EnsureRequest
		Artifacts []json.RawMessage `json:"artifacts"`
	}
	bad := decodeFields(body, &outline, "")
	wire := outline.EnsureRequest
	if outline.Artifacts != nil {
		wire.Artifacts = make([]api.Artifact, 0, len(outline.Artifacts))
	}
	for i, raw := range outline.Artifacts {
		if len(bad) >= maxFieldErrors {
			break
		}
		var a api.Artifact
		bad = append(bad, decodeFields(raw, &a, fmt.Sprintf("/artifacts/%d", i))...)
		wire.Artifacts = append(wire.Artifacts, a)
	}
	return wire, bad
}

// decodeFields decodes an object field by field, so that one bad field does not hide the next.
func decodeFields[T any](data []byte, into *T, pointer string) (bad []api.FieldError) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) != nil {
		return []api.FieldError{{Pointer: pointer, Detail: "must be an object"}}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		alone, err := json.Marshal(map[string]json.RawMessage{name: fields[name]})
		if err == nil {
			err = decodeStrictly(alone, into)
		}
		if err != nil {
			escaped := strings.NewReplacer("~", "~0", "/", "~1").Replace(name)
			if bad = append(bad, api.FieldError{Pointer: pointer + "/" + escaped, Detail: explainJSON(err)}); len(bad) >= maxFieldErrors {
				break
			}
		}
	}
	return bad
}

func decodeStrictly[T any](data []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if _, err := decoder.Token(); err != io.EOF {
		return errors.New("something follows the value")
	}
	return nil
}

// explainJSON words a decoding error without Go's names for things.
func explainJSON(err error) string {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return strings.TrimPrefix(err.Error(), "json: ")
	}
	want := "a string"
	switch wrong.Type.Kind() {
	case reflect.Bool:
		want = "true or false"
	case reflect.Slice:
		want = "an array"
	case reflect.Int, reflect.Int64:
		want = "a whole number"
	}
	return fmt.Sprintf("expected %s, got JSON %s", want, wrong.Value)
}

func malformed(bad []api.FieldError) *api.Problem {
	p := invalid("the request is malformed, and nothing was started")
	if len(bad) >= maxFieldErrors {
		p.Detail += fmt.Sprintf("; these are its first %d faults", maxFieldErrors)
		bad = bad[:maxFieldErrors]
	}
	p.Errors = bad
	return p
}
