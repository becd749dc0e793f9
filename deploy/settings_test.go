//go:build linux

package deploy

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/larder-cache/larder/internal/testenv"
)

// expectFlags checks that text names some flags or variables, and that serve has them all.
func expectFlags(t *testing.T, source, text string) {
	t.Helper()
	help := shell{}.run(t, "larder", "serve", "--help")
	names := regexp.MustCompile(`LARDER_[A-Z_]+|--[a-z][a-z-]+`).FindAllString(text, -1)
	if len(names) == 0 {
		t.Errorf("%s names no setting", source)
	}
	for _, name := range names {
		flag := strings.ToLower(strings.NewReplacer("LARDER_", "--", "_", "-").Replace(name))
		if !regexp.MustCompile(`(?m)^ +(-\w, )?` + flag + ` `).MatchString(help) {
			t.Errorf("%s has %s, but serve has no %s", source, name, flag)
		}
	}
}

func TestFilesUseOnlySettingsThatExist(t *testing.T) {
	t.Parallel()
	otherPrograms := regexp.MustCompile(`(?m)^.*\b(docker|RUN|COPY|FROM|HEALTHCHECK|pg_isready|mc)\b.*$`)
	for _, path := range []string{"systemd/larder.service", "systemd/larder.env", "Dockerfile", "../docker-compose.yml"} {
		expectFlags(t, path, otherPrograms.ReplaceAllString(read(t, path), ""))
	}
}

func TestChartUsesOnlySettingsThatExist(t *testing.T) {
	t.Parallel()
	var schema struct {
		Properties struct {
			Settings struct{ Properties map[string]any }
		}
	}
	check(t, json.Unmarshal([]byte(read(t, "chart/values.schema.json")), &schema))
	var flags []string
	for name := range schema.Properties.Settings.Properties {
		flags = append(flags, "--"+name)
	}
	expectFlags(t, "values.schema.json", strings.Join(flags, " "))
	expectFlags(t, "the chart", render(t, replicasValues))
}

func TestChartsArgumentsStartAServiceThatPassesItsProbes(t *testing.T) {
	t.Parallel()
	type probe struct {
		Get struct{ Path string } `yaml:"httpGet"`
	}
	type container struct {
		Args      []string
		Startup   probe `yaml:"startupProbe"`
		Liveness  probe `yaml:"livenessProbe"`
		Readiness probe `yaml:"readinessProbe"`
	}
	c := objects[struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers []container }
			}
		}
	}](t, render(t, embeddedValues), "Deployment")[0].Spec.Template.Spec.Containers[0]

	// Of two values for a flag the last counts, which keeps the service to loopback and the test's own folder.
	here := []string{"--data=" + t.TempDir(), "--listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0"}
	s := serve(t, place(t, testenv.Backend{}), "larder", append(c.Args[1:], here...)...)
	for _, p := range []probe{c.Startup, c.Liveness, c.Readiness} {
		if body := s.get(t, p.Get.Path, ""); body != "ok\n" {
			t.Errorf("%q answers %q", p.Get.Path, body)
		}
	}
}
