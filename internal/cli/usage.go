package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// operands accepts from least to most arguments, and shows the usage otherwise.
func operands(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, errors.New("an argument is missing"))
		case len(args) > most:
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[most]))
		}
		return nil
	}
}

// apart refuses a command line that has flag together with any of the others.
func apart(flag string, others ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, _ []string) error {
		if i := slices.IndexFunc(others, cmd.Flags().Changed); i >= 0 && cmd.Flags().Changed(flag) {
			return usageError(cmd, fmt.Errorf("--%s does not go with --%s", flag, others[i]))
		}
		return nil
	}
}

// onlyWith refuses a command line that has any of the others without flag.
func onlyWith(flag string, others ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, _ []string) error {
		if i := slices.IndexFunc(others, cmd.Flags().Changed); i >= 0 && !cmd.Flags().Changed(flag) {
			return usageError(cmd, fmt.Errorf("--%s goes with --%s", others[i], flag))
		}
		return nil
	}
}

// required refuses a command line that lacks flag.
func required(flag string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed(flag) {
			return usageError(cmd, fmt.Errorf("--%s is missing", flag))
		}
		return nil
	}
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nUsage: %s\nSee %s --help", err, cmd.UseLine(), cmd.CommandPath())
}

// focusHelp keeps the service's many flags from burying a command's own. The root and serve list them.
func (a *app) focusHelp(root *cobra.Command) {
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		switch cmd.CommandPath() {
		case "larder":
		case "larder serve":
			root.PersistentFlags().VisitAll(func(f *pflag.Flag) { f.Hidden = a.serviceFlags.Lookup(f.Name) == nil })
		default:
			a.serviceFlags.VisitAll(func(f *pflag.Flag) { f.Hidden = f.Name != "data" })
			defer a.stdout.write("\nWithout --server, it also takes the service's flags; see larder serve --help.\n")
		}
		help(cmd, args)
	})
}
