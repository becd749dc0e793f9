//go:build linux

package deploy

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/larder-cache/larder/internal/testenv"
)

type rule struct {
	Alert string `json:"alert"`
	Expr  string `json:"expr"`
}

func alerts(t *testing.T) []rule {
	t.Helper()
	var file struct{ Groups []struct{ Rules []rule } }
	check(t, yaml.Unmarshal([]byte(read(t, "monitoring/alerts.yaml")), &file))
	var rules []rule
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	if len(rules) == 0 {
		t.Fatal("no alerts")
	}
	return rules
}

// panels returns the dashboard's queries as Grafana would send them, each named for its panel.
func panels(t *testing.T) []rule {
	t.Helper()
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	check(t, json.Unmarshal([]byte(read(t, "monitoring/dashboard.json")), &dashboard))
	variables := strings.NewReplacer("$__rate_interval", "2m", "$__range", "1d", "$job", "larder", "$namespace", ".*")
	var rules []rule
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules = append(rules, rule{strings.ReplaceAll(panel.Title, " ", ""), variables.Replace(target.Expr)})
		}
	}
	if len(rules) == 0 {
		t.Fatal("no panels")
	}
	return rules
}

// scrape returns the metrics of a new service that has been probed, and has done nothing else.
func scrape(t *testing.T) string {
	t.Helper()
	s := serve(t, place(t, testenv.Backend{}), "larder")
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		s.get(t, path, adminToken)
	}
	return s.get(t, "/metrics", adminToken)
}

func TestPromtoolAcceptsAScrape(t *testing.T) {
	t.Parallel()
	cmd := shell{}.command(t, "promtool", "check", "metrics")
	cmd.Stdin = strings.NewReader(scrape(t))
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestEachAlertFiresWhenItShould(t *testing.T) {
	t.Parallel()
	shell{}.run(t, "promtool", "check", "rules", "monitoring/alerts.yaml")
	shell{}.run(t, "promtool", "test", "rules", "monitoring/alerts_test.yaml")
	cases := read(t, "monitoring/alerts_test.yaml")
	for _, r := range alerts(t) {
		if !strings.Contains(cases, "- alertname: "+r.Alert+"\n") {
			t.Errorf("no case makes %s fire", r.Alert)
		}
	}
}

func TestDashboardQueriesParse(t *testing.T) {
	t.Parallel()
	file, err := json.Marshal(map[string]any{"groups": []any{map[string]any{"name": "dashboard", "rules": panels(t)}}})
	check(t, err)
	shell{}.run(t, "promtool", "check", "rules", "--lint=none", write(t, string(file)))
}

var (
	selectorPattern = regexp.MustCompile(`\b((?:larder|process|go)_\w+)(?:\{([^}]*)\})?`)
	matcherPattern  = regexp.MustCompile(`(\w+)(?:=~?|!~|!=)"([^"]*)"`)
	groupingPattern = regexp.MustCompile(`\bby \(([^)]*)\)`)
)

func TestQueriesNameOnlyWhatAServiceExposes(t *testing.T) {
	t.Parallel()
	metrics, targetLabels := scrape(t), []string{"job", "namespace", "instance"}
	for _, r := range slices.Concat(alerts(t), panels(t)) {
		var named strings.Builder
		for _, selector := range selectorPattern.FindAllStringSubmatch(r.Expr, -1) {
			series := strings.Join(regexp.MustCompile(`(?m)^`+selector[1]+`[{ ].*`).FindAllString(metrics, -1), "\n")
			named.WriteString(series)
			if series == "" {
				t.Errorf("%s: there is no metric %s", r.Alert, selector[1])
			}
			for _, matcher := range matcherPattern.FindAllStringSubmatch(selector[2], -1) {
				label, values := matcher[1], matcher[2]
				for value := range strings.SplitSeq(values, "|") {
					want := label + `="` + value + `"`
					if strings.HasPrefix(value, "5") {
						want = label + `="200"` // A status has no series until it is answered.
					}
					if !slices.Contains(targetLabels, label) && !strings.Contains(series, want) {
						t.Errorf("%s: no series of %s has %s", r.Alert, selector[1], want)
					}
				}
			}
		}
		for _, grouping := range groupingPattern.FindAllStringSubmatch(r.Expr, -1) {
			for label := range strings.SplitSeq(grouping[1], ", ") {
				if !slices.Contains(targetLabels, label) && !strings.Contains(named.String(), label+`="`) {
					t.Errorf("%s: no series has the label %s", r.Alert, label)
				}
			}
		}
	}
}
