package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	const text = "é\x1b[2J\n\t\u009b\u202e"
	var out strings.Builder
	p := printer{w: &out}
	p.linef("%s", text)
	p.table([][]string{{text}})
	if want := strings.Repeat(`é\x1b[2J\n\t\u009b\u202e`+"\n", 2); out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}

	out.Reset()
	var back string
	if err := p.json(text); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back != text || strings.ContainsAny(out.String(), "\x1b\u009b\u202e") {
		t.Errorf("JSON %q reads back as %q, %v", &out, back, err)
	}
}

func TestALogGetsALineOfProgressNowAndThen(t *testing.T) {
	var out strings.Builder
	m := (&app{stderr: printer{w: &out}}).newMeter(2)
	defer m.close()
	m.advance(0, "a", 1000, 1000)
	m.finish(0)
	m.lastLine = time.Now().Add(-plainInterval)
	m.advance(1, "b", 2000, 0)
	m.advance(1, "b", 3000, 0)
	if want := "1 of 2 done, 3.0 kB so far\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
