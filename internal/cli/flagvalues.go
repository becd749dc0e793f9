package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"
)

// checkedValue is a flag that is checked as it is set. It shows no default; its usage text states one.
type checkedValue struct {
	kind string
	set  func(text string) error
}

func (v checkedValue) Set(text string) error { return v.set(text) }
func (v checkedValue) String() string        { return "" }
func (v checkedValue) Type() string          { return v.kind }

// positive refuses zero too, which a [server.Config] would take to mean its default.
func positive[N ~int | ~int64](target *N, kind string, parse func(string) (N, error)) pflag.Value {
	return checkedValue{kind, func(text string) (err error) {
		if *target, err = parse(text); err == nil && *target <= 0 {
			return errors.New("must be more than zero")
		}
		return err
	}}
}

func choice(target *string, choices ...string) pflag.Value {
	return checkedValue{strings.Join(choices, "|"), func(text string) error {
		if *target = strings.ToLower(text); !slices.Contains(choices, *target) {
			return fmt.Errorf("must be one of: %s", strings.Join(choices, ", "))
		}
		return nil
	}}
}

// words gathers a flag that repeats. Commas or spaces part its values too, so that one variable can hold several.
func words(target *[]string, kind string) pflag.Value {
	return checkedValue{kind, func(text string) error {
		*target = append(*target, strings.Fields(strings.ReplaceAll(text, ",", " "))...)
		return nil
	}}
}

func parseSize(text string) (int64, error) {
	n, err := humanize.ParseBytes(text)
	// The parser drops commas, and so would read 1,5GB as 15GB.
	if err != nil || n > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, errors.New("must be a size such as 500MB or 1.5GiB")
	}
	return int64(n), nil
}

// parseDuration also takes whole days, which is how people think of keeping things.
func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		d = time.Duration(n) * 24 * time.Hour
	}
	if err != nil || d < 0 {
		return 0, errors.New("must be a duration such as 90s, 12h or 30d")
	}
	return d, nil
}

// sizeOrOff is a size for which "off" and 0 mean none, and are stored as -1.
func sizeOrOff(target *int64) pflag.Value {
	return checkedValue{"SIZE", func(text string) (err error) {
		if *target = 0; text != "off" {
			*target, err = parseSize(text)
		}
		*target = cmp.Or(*target, -1)
		return err
	}}
}

// nonEmpty refuses what an unset shell variable gives, where that would silently mean the default.
func nonEmpty(target *string, kind string) pflag.Value {
	return checkedValue{kind, func(text string) error {
		if *target = text; text == "" {
			return errors.New("must not be empty; give it a value, or leave it out")
		}
		return nil
	}}
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, errors.New("must be a whole number")
	}
	return n, nil
}

// netsValue gathers networks and single addresses. Commas or spaces part them, so that one variable can hold several.
type netsValue []netip.Prefix

func (v *netsValue) String() string { return "" }
func (v *netsValue) Type() string   { return "CIDR" }

func (v *netsValue) Set(text string) error {
	for field := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		if prefix, err := netip.ParsePrefix(field); err == nil {
			*v = append(*v, prefix.Masked())
		} else if addr, err := netip.ParseAddr(field); err == nil {
			*v = append(*v, netip.PrefixFrom(addr, addr.BitLen()))
		} else {
			return fmt.Errorf("%q is neither a network such as 10.0.0.0/8 nor an address", field)
		}
	}
	return nil
}
