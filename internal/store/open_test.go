package store

import (
	"strings"
	"testing"
)

func TestBadURLsNameTheCauseAndNoSecret(t *testing.T) {
	for rawURL, want := range map[string]string{
		"/var/lib/larder":                        "no scheme",
		"gs://bucket":                            `unknown scheme "gs"`,
		"file://relative/dir":                    "absolute path",
		"file://":                                "absolute path",
		"file:///dir?mode=hunter2":               `unknown parameter "mode"`,
		"file:///dir#1":                          "fragment",
		"s3://":                                  "bucket",
		"s3://host:9000/bucket":                  "endpoint=",
		"s3://id:hunter2@bucket":                 "credentials",
		"s3://id:hunter2/more@bucket":            "malformed",
		"s3://bucket?secret=hunter2":             `unknown parameter "secret"`,
		"s3://bucket?region=%hunter2":            "malformed query",
		"s3://bucket?region=a&region=b":          "more than once",
		"s3://bucket?endpoint=host:9000":         "endpoint must be",
		"s3://bucket?endpoint=http://:hunter2@h": "endpoint must be",
		"s3://bucket/a/../b":                     "prefix",
		"minio://host:9000":                      "bucket",
		"minio://host/bucket?tls=maybe":          "true or false",
		"minio://host/bucket?ca=open_test.go":    "no PEM certificate",
	} {
		_, err := Open(t.Context(), rawURL)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Open(%q) = %v, want an error with %q and no secret", rawURL, err, want)
		}
	}
}

func TestMissingSettingsAreNamed(t *testing.T) {
	for variable, rawURL := range map[string]string{"AWS_REGION": "s3://bucket", "AWS_SECRET_ACCESS_KEY": "minio://host/bucket"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, "")
			if _, err := Open(t.Context(), rawURL); err == nil || !strings.Contains(err.Error(), variable) {
				t.Errorf("Open = %v, want it to name %s", err, variable)
			}
		})
	}
}
